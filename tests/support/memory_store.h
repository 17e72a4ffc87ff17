// A store in memory, with just enough of the real one's behaviour for a driver's queue.
#pragma once

#include <set>
#include <vector>

#include "base/overloaded.h"
#include "model/trial_store.h"

namespace winnow::test {

class MemoryStore : public TrialStore {
 public:
  std::optional<KnownConfig> find(const Digest& /*key*/) override { return std::nullopt; }
  std::optional<QueuedTrial> next_queued(TrialId after) override {
    const auto next = queued_.upper_bound(after);
    return next != queued_.end() ? std::optional(trials_[next->index() - 1]) : std::nullopt;
  }
  EarlierReports earlier_reports(TrialId /*trial*/) override { return {}; }
  std::optional<LostAttempt> find_lost(AttemptId /*attempt*/) override { return std::nullopt; }
  PastConfig recall(ConfigId config) override { return {config, {}, {}}; }
  void commit(std::span<const Change> changes) override {
    for (const Change& change : changes) {
      match(
          change,
          [&](const TrialAdmitted& admitted) {
            trials_.push_back({admitted.trial, {}, admitted.params, admitted.config});
          },
          [&](const AttemptStarted& started) {
            ++trials_[started.attempt.trial.index() - 1].past.attempts;
            queued_.erase(started.attempt.trial);
          },
          [&](const AttemptEnded& ended) {
            if (ended.state == State::kQueued) queued_.insert(ended.attempt.trial);
          },
          [&](const TrialClosed& closed) { queued_.erase(closed.trial); },
          [&](const TrialReopened& reopened) { queued_.insert(reopened.trial); },
          [&](const AttemptRevoked& revoked) { queued_.insert(revoked.attempt.trial); },
          [](const auto&) {});
    }
  }
  void check_room() override {}
  void use_reserve() override {}

 private:
  std::vector<QueuedTrial> trials_;
  std::set<TrialId> queued_;
};

}  // namespace winnow::test
