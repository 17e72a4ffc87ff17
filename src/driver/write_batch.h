// The changes that are yet to be committed, and when to commit them.
//
// A start or an end is due at once. Reports may wait a moment, to share a commit. While another
// program holds the database, everything is kept and tried again. After a write of uncertain
// outcome nothing more is written. On a full disk nothing is until the trials have stopped, so that
// they cannot take the room that was set aside for recording that.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/error.h"
#include "model/trial_store.h"

namespace winnow::driver {

class WriteBatch {
 public:
  enum class StoreState : std::uint8_t { kWritable, kLocked, kFull, kFailed };

  explicit WriteBatch(TrialStore& store) : store_(store) {}

  void add(Change change);
  /// Says that something which can wait, such as this many points, will be in the next commit.
  void expect(std::size_t points, Seconds now);
  /// Whoever appends to these must call `add` or `expect` too.
  std::vector<Change>& changes() { return changes_; }

  /// Throws StoreLocked or StoreError, keeping everything.
  void commit();
  void on_locked(Seconds now);
  void on_error(const StoreError& error);

  /// Returns when to commit, or to try again.
  [[nodiscard]] Seconds due() const;
  [[nodiscard]] StoreState state() const { return state_; }
  [[nodiscard]] bool is_locked() const { return state_ == StoreState::kLocked; }
  [[nodiscard]] bool has_failed() const { return state_ >= StoreState::kFull; }
  [[nodiscard]] Seconds locked_since() const { return is_locked() ? locked_since_ : kNever; }
  /// Returns whether to take no more reports until a commit succeeds.
  [[nodiscard]] bool is_overfull() const;

 private:
  TrialStore& store_;
  std::vector<Change> changes_;
  std::size_t points_ = 0;
  StoreState state_ = StoreState::kWritable;
  Seconds due_ = kNever;
  Seconds locked_since_ = 0;
  Seconds retry_at_ = 0;
};

}  // namespace winnow::driver
