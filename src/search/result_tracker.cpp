#include "search/result_tracker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "model/reduction.h"

namespace winnow::search {
namespace {

using Kind = Result::Kind;

bool is_open(const TrialResult& trial) {
  return trial.state == State::kQueued || trial.state == State::kRunning;
}

bool any_is(std::span<const TrialResult> trials, State state) {
  return std::ranges::count(trials, state, &TrialResult::state) > 0;
}

bool can_rank(std::span<const TrialResult> trials) {
  return !any_is(trials, State::kFailed) && !any_is(trials, State::kCancelled) &&
         !any_pruned_itself(trials);
}

void requeue(TrialResult& trial) {
  trial = {.trial = trial.trial, .repeat = trial.repeat};
}

}  // namespace

ResultTracker::ResultTracker(SearchSpec spec, std::span<const PastConfig> history) : spec_(spec) {
  if (!spec.early_stop || spec.is_planned()) return;
  early_stop_ = make_early_stop(*spec.early_stop);
  const auto counts = [&](const PastConfig& past) {
    return past.in_space && can_rank(past.trials) &&
           result_of(past.params, past.trials).result.meets_requirement;
  };
  for (const PastConfig& past : history) {
    for (const TrialResult& trial : past.trials) {
      if (counts(past) && !trial.curve.empty()) kind_ = std::max(kind_, trial.curve.back().kind);
    }
  }
  for (const PastConfig& past : history) {
    if (!counts(past)) continue;
    has_completed_ = has_completed_ || any_is(past.trials, State::kCompleted);
    Entry& entry = entry_of(past.id);
    if (spec.settings.repeats > 1) entry.params = past.params;
    for (const TrialResult& trial : past.trials) {
      replay(entry, trial);
      if (trial.state == State::kCompleted && !trial.curve.empty())
        early_stop_->on_completed(trial.curve.back().step);
      entry.trials.push_back({trial.trial,
                              trial.state,
                              trial.objectives,
                              trial.step,
                              {},
                              trial.repeat,
                              trial.metrics});
    }
    if (any_is(past.trials, State::kPruned)) {
      prune(past.id);
    } else if (result_of(past.params, past.trials).result.kind != Kind::kPending) {
      entries_.erase(past.id);
    }
  }
}

ResultTracker::Entry& ResultTracker::entry_of(ConfigId config) {
  Entry& entry = entries_[config];
  entry.curve.id = config.value;
  return entry;
}

void ResultTracker::replay(Entry& entry, const TrialResult& trial) {
  Reduction reduction(spec_.objectives);
  for (const MetricPoint& point : trial.curve) {
    if (point.kind < kind_) continue;
    reduction.add(point.name, point.step, point.value);
    judge(entry, trial.trial,
          {point.step, point.value, reduction.value(0).value_or(NAN), point.kind,
           reduction.has_finite(0)});
  }
}

ConfigResult ResultTracker::result_of(const Table& params, std::span<const TrialResult> trials,
                                      bool lacks_none) const {
  const auto& objectives = spec_.objectives;
  const bool pruned = any_is(trials, State::kPruned);
  const bool is_pending = lacks_none ? std::ranges::all_of(trials, is_open)
                                     : std::ssize(trials) < spec_.settings.repeats ||
                                           std::ranges::any_of(trials, is_open);
  if (!pruned && is_pending) return {};
  ConfigResult outcome{{pruned || any_is(trials, State::kFailed) ? Kind::kFailed : Kind::kUnknown}};
  const State state = pruned ? State::kPruned : State::kCompleted;
  const CombinedResult combined = combine(trials, state);
  if (combined.trials.empty()) return outcome;
  Result& result = outcome.result;
  result.kind = pruned ? Kind::kPruned : Kind::kCompleted;
  if (const auto& requirement = spec_.settings.requirement; requirement && !pruned) {
    const Table metrics = judged_metrics(trials, objectives);
    result.meets_requirement = requirement->holds(params, metrics);
    result.excesses = requirement->excesses(params, metrics);
  }
  const bool ranks = result.can_rank() && std::ssize(combined.trials) >= spec_.settings.repeats;
  if (ranks) outcome.trial = std::ranges::min(combined.trials);
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    result.losses.push_back(objectives[i].loss(combined.objectives.at(i).mean));
    if (ranks) outcome.objectives.push_back(combined.objectives[i].mean);
  }
  for (const TrialResult& trial : trials) {
    if (trial.state == state && !trial.objectives.empty())
      result.step = std::max(result.step, trial.step);
  }
  return outcome;
}

const Table* ResultTracker::params_of(ConfigId config) const {
  const auto entry = entries_.find(config);
  if (entry == entries_.end()) return nullptr;
  const std::optional<Table>& params = entry->second.params;
  return params ? &*params : nullptr;
}

std::span<const TrialResult> ResultTracker::trials_of(ConfigId config) const {
  const auto entry = entries_.find(config);
  if (entry == entries_.end()) return {};
  return entry->second.trials;
}

void ResultTracker::on_start(const PastConfig& config, TrialId trial, std::int64_t repeat,
                             bool starts_over) {
  Entry& entry = entry_of(config.id);
  if (spec_.settings.baseline && spec_.settings.is_baseline(space::key_of(config.params)))
    baseline_ = config.id;
  if (spec_.settings.repeats > 1) entry.params = config.params;
  if (entry.trials.empty()) {
    entry.trials = config.trials;
    if (any_is(config.trials, State::kPruned) && !spec_.is_planned()) pruned_.insert(config.id);
  }
  std::erase_if(entry.trials, [&](const TrialResult& other) { return other.trial == trial; });
  entry.trials.push_back({.trial = trial, .state = State::kRunning, .repeat = repeat});
  if (!starts_over) return;
  entry.own_curves.erase(trial);
  if (entry.trials.size() == 1) forget_curve(entry);
}

ConfigResult ResultTracker::on_end(ConfigId config, const Table& params, TrialResult result) {
  Entry& entry = entry_of(config);
  std::vector<TrialResult>& trials = entry.trials;
  has_completed_ = has_completed_ || result.state == State::kCompleted;
  if (result.state == State::kCompleted && entry.curve.last)
    early_stop_->on_completed(entry.curve.last->step);
  // Running trials are near the end.
  const auto known =
      std::ranges::find(trials.rbegin(), trials.rend(), result.trial, &TrialResult::trial);
  if (known != trials.rend()) {
    result.repeat = known->repeat;
    trials.erase(std::next(known).base());
  }
  trials.push_back(std::move(result));
  ConfigResult outcome = result_of(params, trials);
  if (entry.curve.last && !(can_rank(trials) && outcome.result.meets_requirement))
    unprune_beaten(forget_curve(entry));
  if (outcome.result.kind != Kind::kPending && std::ranges::none_of(trials, is_open) &&
      !is_pruned(config))
    entries_.erase(config);
  return outcome;
}

void ResultTracker::on_requeue(ConfigId config, TrialId trial) {
  const auto entry = entries_.find(config);
  if (entry == entries_.end()) {
    if (early_stop_) early_stop_->withdraw(config.value);  // Its next attempt draws a new curve.
    return;
  }
  for (TrialResult& other : entry->second.trials) {
    if (other.trial == trial) requeue(other);
  }
}

void ResultTracker::on_void(ConfigId config) {
  const std::map<int, double> losses = forget_curve(entry_of(config));
  if (std::ranges::count(latest_pruned_, config) > 0) unprune(config);
  unprune_beaten(losses);
}

bool ResultTracker::stops_at_convergence() const {
  return spec_.early_stop && spec_.early_stop->rule == Rule::kPatience;
}

std::optional<Cut> ResultTracker::judge(Entry& entry, TrialId trial,
                                        const ObjectiveReport& report) {
  const Objective& objective = spec_.objectives[0];
  return early_stop_->judge({report.step, objective.loss(report.value),
                             objective.loss(report.reduced), report.has_been_finite},
                            stops_at_convergence() ? entry.own_curves[trial] : entry.curve);
}

std::optional<StopOrder> ResultTracker::on_report(ConfigId config, TrialId trial,
                                                  const ObjectiveReport& report) {
  if (!spec_.early_stop || !early_stop_ || report.kind < kind_) return std::nullopt;
  if (std::exchange(kind_, report.kind) != report.kind) {
    // All that was judged so far was judged by values that have turned out not to count.
    for (const ConfigId pruned : std::vector(latest_pruned_.begin(), latest_pruned_.end()))
      unprune(pruned);
    early_stop_ = make_early_stop(*spec_.early_stop);
    for (auto& [id, entry] : entries_)
      entry = {std::move(entry.trials), std::move(entry.params), {id.value}, {}};
  }
  Entry& entry = entry_of(config);
  if (!can_rank(entry.trials) && !stops_at_convergence()) return std::nullopt;
  const auto cut = judge(entry, trial, report);
  if (!cut) return std::nullopt;
  if (config == baseline_) return std::nullopt;
  if (stops_at_convergence()) {
    // Until a trial has shown that nothing but training lines come, others may yet.
    if (kind_ <= LineKind::kTraining && !has_completed_) return std::nullopt;
  } else {
    if (any_is(entry.trials, State::kCompleted)) return std::nullopt;
    prune(config);
  }
  const Objective& objective = spec_.objectives[0];
  return StopOrder{
      fmt::format("stopped at step {}, where {} was {}; the threshold was {}, {}", report.step,
                  printable(objective.metric), format_rounded(objective.loss(cut->loss)),
                  format_rounded(objective.loss(cut->threshold)), cut->among),
      stops_at_convergence()};
}

void ResultTracker::prune(ConfigId config) {
  pruned_.insert(config);
  latest_pruned_.push_back(config);
  if (latest_pruned_.size() <= EarlyStop::kWindow) return;
  const ConfigId oldest = latest_pruned_.front();
  latest_pruned_.pop_front();
  if (std::ranges::any_of(entries_.at(oldest).trials, is_open)) return;
  entries_.erase(oldest);
  if (spec_.settings.repeats == 1) pruned_.erase(oldest);
}

std::map<int, double> ResultTracker::forget_curve(Entry& entry) {
  const Curve curve = std::exchange(entry.curve, {entry.curve.id});
  return curve.last ? early_stop_->withdraw(curve.id) : std::map<int, double>();
}

void ResultTracker::on_departed(std::span<const std::vector<MetricPoint>> curves) {
  if (!spec_.early_stop) return;
  const auto& rule = *spec_.early_stop;
  std::map<int, double> least;
  for (const std::vector<MetricPoint>& points : curves) {
    // A rule of its own shows where the curve met the rungs, and leaves today's as they are.
    auto kept = std::exchange(early_stop_, make_early_stop(rule));
    Entry entry;
    replay(entry, {.trial = {}, .curve = points});
    for (const auto& [rung, loss] : early_stop_->withdraw(entry.curve.id)) {
      double& lowest = least.try_emplace(rung, loss).first->second;
      lowest = std::min(lowest, loss);
    }
    early_stop_ = std::move(kept);
  }
  unprune_beaten(least);
}

void ResultTracker::unprune_beaten(const std::map<int, double>& beaten_by) {
  std::vector<ConfigId> passing;
  for (const ConfigId config : latest_pruned_) {
    const Curve& curve = entries_.at(config).curve;
    const auto rival = curve.tested ? beaten_by.find(curve.tested->rung) : beaten_by.end();
    if (curve.tested && rival != beaten_by.end() && rival->second < curve.tested->loss &&
        early_stop_->passes(curve))
      passing.push_back(config);
  }
  for (const ConfigId config : passing) unprune(config);
}

void ResultTracker::unprune(ConfigId config) {
  Entry& entry = entries_.at(config);
  if (!can_rank(entry.trials)) return;
  unpruned_.push_back({config, {}, entry.trials});
  for (TrialResult& trial : entry.trials) {
    if (trial.state == State::kPruned) requeue(trial);
  }
  forget_curve(entry);
  pruned_.erase(config);
  std::erase(latest_pruned_, config);
}

std::vector<ConfigId> find_unpruned(SearchSpec spec, std::span<const PastConfig> history,
                                    std::span<const std::vector<MetricPoint>> departed) {
  std::vector<ConfigId> configs;
  if (spec.is_planned()) return configs;  // It takes stopped trials up again by itself.
  if (spec.early_stop && spec.early_stop->rule != Rule::kPatience) {
    ResultTracker tracker(spec, history);
    tracker.on_departed(departed);
    for (const PastConfig& config : tracker.take_unpruned()) configs.push_back(config.id);
    return configs;
  }
  // With no rule left that compares trials, every one passes.
  for (const PastConfig& past : history) {
    if (past.in_space && !departed.empty() && any_is(past.trials, State::kPruned) &&
        !any_pruned_itself(past.trials))
      configs.push_back(past.id);
  }
  return configs;
}

}  // namespace winnow::search
