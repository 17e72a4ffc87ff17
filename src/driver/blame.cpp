#include "driver/blame.h"

#include <utility>

namespace winnow::driver {
namespace {

constexpr std::int64_t kSuspicious = 3;
constexpr std::int64_t kDamning = 5;
constexpr int kMostReopenings = 2;

}  // namespace

bool Blame::on_failure(NodeId node, TrialId trial, bool for_good) {
  if (proven_.contains(node)) {
    for (auto next = outcasts_.begin(); next != outcasts_.end();) {
      const NodeId other = next->first;
      Outcast& outcast = (next++)->second;
      if (outcast.reopened.erase(trial) == 0 || outcast.confirmed || !outcast.reopened.empty())
        continue;
      proven_.insert(other);
      ruling().restored.push_back(other);
      outcasts_.erase(other);
    }
    return false;
  }
  const auto earlier = reopenings_.find(trial);
  if (earlier != reopenings_.end() && earlier->second == kMostReopenings) return false;
  if (outcasts_.contains(node)) {
    if (for_good) reopen(node, trial);
    return for_good;
  }
  Suspect& suspect = suspects_[node];
  ++suspect.failures;
  suspect.failed_beside_success = any_success_;
  if (for_good) suspect.withheld.push_back(trial);
  return for_good;
}

void Blame::on_success(NodeId node, TrialId trial) {
  any_success_ = true;
  if (reopenings_.erase(trial) > 0) {
    for (auto& [other, outcast] : outcasts_) {
      outcast.confirmed = outcast.confirmed || outcast.reopened.contains(trial);
    }
  }
  if (!proven_.insert(node).second) return;
  acquit(node);
  if (outcasts_.erase(node) > 0) ruling().restored.push_back(node);
}

void Blame::forget(NodeId node) {
  acquit(node);
  proven_.erase(node);
  outcasts_.erase(node);
}

void Blame::acquit(NodeId node) {
  const auto suspect = suspects_.extract(node);
  if (suspect.empty()) return;
  for (const TrialId trial : suspect.mapped().withheld) ruling().to_count.push_back(trial);
  if (suspect.mapped().benched) ruling().cleared.push_back(node);
}

void Blame::reopen(NodeId node, TrialId trial) {
  ++reopenings_[trial];
  outcasts_[node].reopened.insert(trial);
  ruling().to_reopen.push_back(trial);
}

Blame::Ruling Blame::review(bool evidence_coming, bool trials_left) {
  for (auto next = suspects_.begin(); next != suspects_.end();) {
    const NodeId node = next->first;
    Suspect& suspect = (next++)->second;
    const bool suspicious = suspect.failures >= kSuspicious;
    // Trials that failed before any succeeded may all lie in one bad corner of the space.
    const bool damning = suspect.failures >= kDamning && suspect.failed_beside_success;
    if (suspicious && any_success_ && (damning || !trials_left)) {
      outcasts_[node];
      for (const TrialId trial : suspect.withheld) reopen(node, trial);
      ruling().set_aside.push_back(node);
      suspects_.erase(node);
    } else if (!evidence_coming && !(suspect.benched && any_success_)) {
      acquit(node);
    } else if (const bool bench = suspicious && !any_success_; bench != suspect.benched) {
      suspect.benched = bench;
      (bench ? ruling().benched : ruling().cleared).push_back(node);
    }
  }
  pending_ = false;
  return std::exchange(ruling_, {});
}

}  // namespace winnow::driver
