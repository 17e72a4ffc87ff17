// The one owner of where each trial is in its life. docs/architecture.md has the diagram.
//
// It holds only live trials, so that memory stays flat: a trial enters when something happens to
// it, and leaves at the first commit that finds it Stored. All other trials are only counted.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <optional>
#include <ranges>
#include <unordered_map>
#include <variant>

#include "driver/due_times.h"
#include "driver/judgement.h"
#include "driver/write_batch.h"

namespace winnow::driver {

/// The store has the trial in this state, or will as of the next commit.
struct Stored {
  State state = State::kQueued;
};

/// It is queued, but pauses before its retry.
struct Delayed {
  Seconds until = 0;
};

/// It is queued, and waits in admission's line or for its claims.
struct Drawn {};

/// Its attempt is in the write batch, and is launched once that is committed.
struct Starting {
  std::shared_ptr<Attempt> attempt;
  std::vector<protocol::Launch> launches;  // An attempt that is adopted has none.
};

/// It is queued, and its attempt waits on a node for another to end. See SendAhead.
struct SentAhead {
  std::shared_ptr<Attempt> attempt;
};

struct Running {
  std::shared_ptr<Attempt> attempt;
};

/// Its attempt's end is recorded, but does not count yet toward the leader, the target or the
/// limits on failures. Until `due`, a signal to the whole job may still revoke it.
struct Unconfirmed {
  std::shared_ptr<Attempt> attempt;
  std::int64_t rank = 0;  // This worker's end explains the attempt's.
  Judgement judgement;
  search::ConfigResult result{};
  Seconds due = 0;
};

using TrialPhase = std::variant<Stored, Delayed, Drawn, Starting, SentAhead, Running, Unconfirmed>;

class TrialTable {
 public:
  TrialTable(const Counts& counts, WriteBatch& batch) : counts_(counts), batch_(batch) {}

  /// Adds a new trial as Drawn.
  void add(TrialAdmitted record);
  /// Brings in a trial that the store has in this state, as Stored, unless it is here already.
  void load(TrialId trial, State state);
  /// Moves a trial to its next phase, counts it anew, and adds the record of that to the write
  /// batch. Returns the phase that it had. Throws std::logic_error for a move that is not allowed.
  TrialPhase move(TrialId trial, TrialPhase next, std::optional<Change> record = std::nullopt);
  /// Drops all trials that have no attempt, and takes the counts that the store has after an edit.
  /// Call it right after a commit.
  void on_edit(Counts counts);
  /// Ends the delays that are over.
  void release_delayed(Seconds now);
  /// Drops the Stored trials. Returns the lowest that was queued again since the last call.
  std::optional<TrialId> on_commit();

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] bool contains(TrialId trial) const { return index_.contains(trial); }
  /// Returns whether a trial that is queued again cannot be drawn before the next commit.
  [[nodiscard]] bool awaits_commit() const { return lowest_requeued_.has_value(); }
  /// Counts the queued trials that are Delayed or Unconfirmed.
  [[nodiscard]] std::int64_t awaiting_retry() const { return awaiting_retry_; }
  [[nodiscard]] Seconds next_release() const { return releases_.first(); }

  /// Returns null unless the trial is in that phase.
  template <class Phase>
  Phase* find(TrialId trial) const {
    const auto found = index_.find(trial);
    return found != index_.end() ? std::get_if<Phase>(&found->second->phase) : nullptr;
  }
  /// Views the trials in that phase, in the order in which they entered it.
  template <class Phase>
  [[nodiscard]] auto all() const {
    return list_of<Phase>() | std::views::transform([](const Entry& entry) -> const Phase& {
             return std::get<Phase>(entry.phase);
           });
  }
  template <class Phase>
  [[nodiscard]] std::int64_t count() const {
    return std::ssize(list_of<Phase>());
  }

  /// Returns null unless the trial is Starting or Running.
  [[nodiscard]] std::shared_ptr<Attempt> attempt(TrialId trial) const;
  /// Returns all such attempts. They stay valid while trials move.
  [[nodiscard]] std::vector<std::shared_ptr<Attempt>> attempts() const;

  /// Throws std::logic_error unless the counts and indexes agree with the phases.
  void check_invariants() const;

 private:
  struct Entry {
    TrialId trial;
    TrialPhase phase;
  };

  template <class Phase>
  [[nodiscard]] const std::list<Entry>& list_of() const {
    static const std::size_t index = TrialPhase(Phase()).index();
    return by_phase_.at(index);
  }

  Counts counts_;
  WriteBatch& batch_;
  std::array<std::list<Entry>, std::variant_size_v<TrialPhase>> by_phase_;
  std::unordered_map<TrialId, std::list<Entry>::iterator> index_;
  DueTimes<TrialId> releases_;
  std::int64_t awaiting_retry_ = 0;
  std::optional<TrialId> lowest_requeued_;
};

}  // namespace winnow::driver
