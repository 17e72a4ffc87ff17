// The real store, behind faults: another program's lock, a full disk, and a write that fails before
// or after it takes effect. It notes what was really written.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/trial_store.h"
#include "simulator/world.h"

namespace winnow::simulator {

/// What is in the store, over all runs.
struct Written {
  std::map<TrialId, std::int64_t> value_of;  // its x
  std::set<AttemptId> started;
  std::set<TrialId> finished;
  /// A failed trial was queued again this often, because its node was in doubt.
  std::map<TrialId, std::int64_t> reruns;
};

/// A worker whose reports must not count says that it used this much memory, so the store can tell.
inline constexpr Bytes kMemoryOfVoid = 1;

class FaultyStore final : public TrialStore {
 public:
  FaultyStore(World& world, TrialStore& real, Written& written)
      : world_(world), real_(real), written_(written) {}

  std::optional<KnownConfig> find(const Digest& key) override { return readable().find(key); }
  std::optional<QueuedTrial> next_queued(TrialId after) override {
    return world_.bug == Bug::kLostQueue ? std::nullopt : readable().next_queued(after);
  }
  EarlierReports earlier_reports(TrialId trial) override {
    return readable().earlier_reports(trial);
  }

  std::optional<LostAttempt> find_lost(AttemptId attempt) override {
    return readable().find_lost(attempt);
  }
  PastConfig recall(ConfigId config) override { return readable().recall(config); }

  void commit(std::span<const Change> changes) override {
    if (world_.now() < locked_until) throw StoreLocked();
    check_room();
    if (world_.bug == Bug::kLateCommit) {
      write(std::exchange(late_, {changes.begin(), changes.end()}));
      return;
    }
    const bool fails = std::exchange(next_write_fails, false);
    if (!fails || world_.chance(0.5)) write(changes);
    if (fails) throw StoreError("injected: the write failed");
  }
  void check_room() override {
    if (full) throw DiskFull("injected: the disk is full");
  }
  void use_reserve() override { full = full && world_.chance(0.3); }

  Seconds locked_until = 0;
  bool lock_stops_reads = false;
  bool next_write_fails = false;
  bool full = false;

 private:
  TrialStore& readable() {
    if (lock_stops_reads && world_.now() < locked_until) throw StoreLocked();
    return real_;
  }

  void write(std::span<const Change> changes) {
    real_.commit(changes);
    const auto finish = [&](TrialId trial) {
      check(written_.finished.insert(trial).second, "a result was recorded twice");
    };
    for (const Change& change : changes) {
      match(
          change,
          [&](const TrialAdmitted& admitted) {
            written_.value_of[admitted.trial] = admitted.params[0].second.or_empty<std::int64_t>();
          },
          [&](const AttemptStarted& started) { written_.started.insert(started.attempt); },
          [&](const AttemptDropped& dropped) { written_.started.erase(dropped.attempt); },
          [&](const TrialClosed& closed) {
            // A pruning is recorded ahead of the attempt's end.
            if (closed.state != State::kPruned) finish(closed.trial);
          },
          [&](const TrialReopened& reopened) {
            const bool had_result = written_.finished.erase(reopened.trial) == 1;
            check(had_result || reopened.starts_over || reopened.state == State::kRunning,
                  "a trial without a result was reopened");
            if (had_result && !reopened.starts_over) {
              ++written_.reruns[reopened.trial];
              ++world_.happened["reruns"];
            }
            if (reopened.starts_over) ++world_.happened[had_result ? "unprunings" : "fresh starts"];
          },
          [&](const AttemptRevoked& revoked) {
            written_.finished.erase(revoked.attempt.trial);
            ++world_.happened["revoked ends"];
          },
          [&](const AttemptEnded& ended) {
            if (ended.max_rss == kMemoryOfVoid) {
              check(ended.outcome == Outcome::kInterrupted, "a void attempt counted");
              ++world_.happened["void attempts"];
            }
            if (ended.state != State::kQueued) finish(ended.attempt.trial);
            if (ended.state == State::kPruned) ++world_.happened["prunings"];
          },
          [](const auto&) {});
    }
  }

  World& world_;
  TrialStore& real_;
  Written& written_;
  std::vector<Change> late_;
};

}  // namespace winnow::simulator
