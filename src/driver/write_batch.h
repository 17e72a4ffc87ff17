// The changes that are yet to be committed, and when to commit them.
//
// A start or an end is due at once. Reports may wait a moment, to share a commit. While another
// program holds the database, everything is kept and tried again.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "driver/stop_rules.h"
#include "model/trial_store.h"

namespace winnow::driver {

class WriteBatch {
 public:
  explicit WriteBatch(TrialStore& ledger) : store_(ledger) {}

  void add(Change change);
  /// Something has been put into `changes` that is due at once.
  void hurry() { due_ = 0; }
  /// Something that can wait, such as this many points, will be in `changes` by the next commit.
  void expect(std::size_t points, Seconds now);
  std::vector<Change>& changes() { return changes_; }

  /// When to commit, or try again.
  [[nodiscard]] Seconds due() const { return locked_since_ ? retry_at_ : due_; }
  /// Throws StoreLocked or StoreError, keeping everything.
  void commit();
  void note_locked(Seconds now);

  [[nodiscard]] std::optional<Seconds> locked_since() const { return locked_since_; }
  /// Whether to take no more reports until a commit succeeds.
  [[nodiscard]] bool is_overfull() const;

 private:
  TrialStore& store_;
  std::vector<Change> changes_;
  std::size_t points_ = 0;
  Seconds due_ = kNever;
  std::optional<Seconds> locked_since_;
  Seconds retry_at_ = 0;
};

}  // namespace winnow::driver
