#include "driver/node_health.h"

#include <algorithm>
#include <utility>

namespace winnow::driver {
namespace {

constexpr std::size_t kFailuresToQuarantine = 5;
constexpr std::size_t kFailuresAtTheEnd = 3;  // It then costs nothing to leave the node idle.
constexpr int kMostReruns = 2;                // A trial may meet a second broken node.

}  // namespace

bool NodeHealth::on_end(NodeId node, const AttemptEnded& ended, Seconds duration) {
  if (ended.outcome == Outcome::kFailed) return on_failed(node, ended, duration);
  if (ended.outcome == Outcome::kCompleted || ended.outcome == Outcome::kPruned)
    on_finished(node, ended.attempt.trial);
  return false;
}

void NodeHealth::on_finished(NodeId node, TrialId trial) {
  any_finished_ = true;
  if (healthy_.insert(node).second) clear(node);
  if (set_aside_.erase(node) > 0) actions_.release.push_back(node);
  for (auto next = suspects_.begin(); next != suspects_.end();) {
    auto& [other, suspect] = *next++;
    // A trial that is still running there may yet speak for it.
    if (!suspect.is_quarantined || !suspect.failed.contains(trial) ||
        oldest_start_(other) != kNever)
      continue;
    rerun(suspect);
    actions_.set_aside.push_back(other);
    set_aside_.insert(other);
    suspects_.erase(NodeId(other));
  }
}

bool NodeHealth::on_failed(NodeId node, const AttemptEnded& ended, Seconds duration) {
  const TrialId trial = ended.attempt.trial;
  const bool has_no_retry = ended.state == State::kFailed;
  const auto reruns = reruns_.find(trial);
  if (healthy_.contains(node) || (reruns != reruns_.end() && reruns->second >= kMostReruns)) {
    if (has_no_retry) on_final(trial);
    return false;
  }
  if (set_aside_.contains(node)) {
    if (has_no_retry) actions_.rerun.push_back(trial);
    return has_no_retry;
  }
  Suspect& suspect = suspects_[node];
  suspect.longest_failure = std::max(suspect.longest_failure, duration);
  suspect.failed.insert(trial);
  if (has_no_retry) suspect.withheld.push_back(trial);
  last_failure_at_ = ended.at;
  return has_no_retry;
}

void NodeHealth::on_final(TrialId trial) {
  for (auto& [node, suspect] : suspects_) suspect.failed.erase(trial);
}

void NodeHealth::forget(NodeId node) {
  const auto suspect = suspects_.find(node);
  if (suspect != suspects_.end() && suspect->second.is_quarantined) rerun(suspect->second);
  clear(node);
  healthy_.erase(node);
  set_aside_.erase(node);
}

NodeHealth::Actions NodeHealth::review(bool trials_left, Seconds now) {
  due_ = kNever;
  for (auto next = suspects_.begin(); next != suspects_.end();) {
    auto& [node, suspect] = *next++;
    // A trial that runs twice as long as any failure there has got further.
    const Seconds outlived_at = oldest_start_(node) + std::max(2 * suspect.longest_failure, 1.0);
    if (now >= outlived_at || suspect.failed.empty()) {
      clear(node);
      continue;
    }
    due_ = std::min(due_, outlived_at);
    const std::size_t enough = trials_left ? kFailuresToQuarantine : kFailuresAtTheEnd;
    if (suspect.failed.size() >= enough && !std::exchange(suspect.is_quarantined, true))
      actions_.quarantine.push_back(node);
    if (suspect.is_quarantined && any_finished_ && outlived_at == kNever) rerun(suspect);
  }
  return std::exchange(actions_, {});
}

void NodeHealth::on_idle(bool has_open_node) {
  for (auto& [node, suspect] : suspects_) {
    if (has_open_node && suspect.is_quarantined) rerun(suspect);
  }
  while (actions_.rerun.empty() && has_suspects()) clear(suspects_.begin()->first);
}

void NodeHealth::on_stop() {
  for (auto& [node, suspect] : suspects_) rerun(suspect);
}

bool NodeHealth::has_quarantined() const {
  return std::ranges::any_of(suspects_, [](auto& entry) { return entry.second.is_quarantined; });
}

void NodeHealth::rerun(Suspect& suspect) {
  for (const TrialId trial : std::exchange(suspect.withheld, {})) {
    actions_.rerun.push_back(trial);
    ++reruns_[trial];
  }
}

void NodeHealth::clear(NodeId node) {
  const auto entry = suspects_.extract(node);
  if (entry.empty()) return;
  if (entry.mapped().is_quarantined) actions_.release.push_back(node);
  for (const TrialId trial : entry.mapped().withheld) {
    actions_.final_failures.push_back(trial);
    on_final(trial);
  }
}

}  // namespace winnow::driver
