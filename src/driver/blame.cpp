#include "driver/blame.h"

#include <algorithm>
#include <utility>

namespace winnow::driver {
namespace {

constexpr std::size_t kSuspicious = 5;
constexpr std::size_t kSuspiciousAtTheEnd = 3;  // when it costs nothing to leave the node idle
constexpr int kMostProbes = 2;

}  // namespace

bool Blame::on_failure(NodeId node, Failure failure, Seconds now) {
  const TrialId trial = failure.trial;
  for (auto at = failed_on_.lower_bound({trial, {}}); at != failed_on_.end() && at->first == trial;
       ++at) {
    Suspect& other = suspects_.at(at->second);
    if (other.probe != trial) continue;
    other.probe.reset();
    ++other.refutations;
  }
  if (outcasts_.contains(node)) {
    if (failure.for_good) ruling().to_reopen.push_back(trial);
    return failure.for_good;
  }
  if (proven_.contains(node) || probes_.contains(trial)) return false;
  Suspect& suspect = suspects_[node];
  suspect.longest = std::max(suspect.longest, failure.duration);
  if (now >= outlived_at(node, suspect.longest)) {
    acquit(node);
    return false;
  }
  suspect.failed.insert(trial);
  failed_on_.emplace(trial, node);
  if (suspect.failed.size() >= kSuspiciousAtTheEnd) watched_.insert(node);
  if (failure.for_good) suspect.withheld.insert(trial);
  return failure.for_good;
}

void Blame::on_success(NodeId node, TrialId trial) {
  ++successes_;
  if (proven_.insert(node).second) acquit(node);
  if (outcasts_.erase(node) > 0) ruling().cleared.push_back(node);
  for (auto at = failed_on_.lower_bound({trial, {}}); at != failed_on_.end() && at->first == trial;
       ++at) {
    suspects_.at(at->second).incriminated = true;
  }
}

void Blame::forget(NodeId node) {
  acquit(node);
  proven_.erase(node);
  outcasts_.erase(node);
}

Seconds Blame::outlived_at(NodeId node, Seconds longest_failure) const {
  return oldest_(node) + std::max(2 * longest_failure, 1.0);
}

Blame::Ruling Blame::review(bool evidence_coming, bool trials_left, Seconds now) {
  due_ = kNever;
  for (const NodeId node : std::vector(watched_.begin(), watched_.end()))
    examine(node, trials_left, now);
  while (!evidence_coming && ruling_.to_reopen.empty() && !suspects_.empty()) {
    acquit(suspects_.begin()->first);
  }
  pending_ = false;
  return std::exchange(ruling_, {});
}

void Blame::examine(NodeId node, bool trials_left, Seconds now) {
  Suspect& suspect = suspects_.at(node);
  const Seconds outlived = outlived_at(node, suspect.longest);
  if (now >= outlived || suspect.refutations == kMostProbes) {
    acquit(node);
    return;
  }
  if (!suspect.benched && trials_left && suspect.failed.size() < kSuspicious) return;
  if (!std::exchange(suspect.benched, true)) ruling().benched.push_back(node);
  if (outlived != kNever) {  // its own trials may yet speak for it
    due_ = std::min(due_, outlived);
  } else if (suspect.incriminated) {
    for (const TrialId trial : suspect.withheld) ruling().to_reopen.push_back(trial);
    ruling().set_aside.push_back(node);
    outcasts_.insert(node);
    close_case(node);
  } else if (successes_ > 0 && !suspect.probe && !suspect.withheld.empty()) {
    const TrialId trial = suspect.withheld.extract(suspect.withheld.begin()).value();
    suspect.probe = trial;
    probes_.insert(trial);
    ruling().to_reopen.push_back(trial);
  } else if (successes_ > 0 && !suspect.probe && suspect.refutations > 0) {
    acquit(node);
  }
}

void Blame::acquit(NodeId node) {
  const auto found = suspects_.find(node);
  if (found == suspects_.end()) return;
  for (const TrialId trial : found->second.withheld) ruling().to_count.push_back(trial);
  if (found->second.benched) ruling().cleared.push_back(node);
  close_case(node);
}

void Blame::close_case(NodeId node) {
  for (const TrialId trial : suspects_.at(node).failed) failed_on_.erase({trial, node});
  suspects_.erase(node);
  watched_.erase(node);
}

}  // namespace winnow::driver
