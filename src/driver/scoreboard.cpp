#include "driver/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "model/reduction.h"
#include "model/spread.h"

namespace winnow::driver {
namespace {

using Kind = search::Result::Kind;

bool is_open(const TrialResult& trial) {
  return trial.state == State::kQueued || trial.state == State::kRunning;
}

bool any_is(std::span<const TrialResult> trials, State state) {
  return std::ranges::count(trials, state, &TrialResult::state) > 0;
}

bool can_rank(std::span<const TrialResult> trials) {
  return !any_is(trials, State::kFailed) && !any_is(trials, State::kCancelled);
}

}  // namespace

Scoreboard::Scoreboard(const config::Sweep& sweep, std::span<const PastConfig> history)
    : sweep_(sweep) {
  if (!sweep.early_stop) return;
  early_stop_ = search::make_early_stop(*sweep.early_stop);
  const auto counts = [](const PastConfig& past) { return past.in_space && can_rank(past.trials); };
  for (const PastConfig& past : history) {
    for (const TrialResult& trial : past.trials) {
      if (counts(past) && !trial.curve.empty()) kind_ = std::max(kind_, trial.curve.back().kind);
    }
  }
  for (const PastConfig& past : history) {
    if (!counts(past)) continue;
    has_completed_ = has_completed_ || any_is(past.trials, State::kCompleted);
    Entry& entry = entry_of(past.id);
    for (const TrialResult& trial : past.trials) {
      replay(entry, trial);
      entry.trials.push_back({trial.trial, trial.state, trial.objectives, trial.step});
    }
    if (any_is(past.trials, State::kPruned)) {
      prune(past.id);
    } else if (conclude(past.trials).result.kind != Kind::kPending) {
      entries_.erase(past.id);
    }
  }
}

Scoreboard::Entry& Scoreboard::entry_of(ConfigId config) {
  Entry& entry = entries_[config];
  entry.curve.id = config.value;
  return entry;
}

void Scoreboard::replay(Entry& entry, const TrialResult& trial) {
  Reduction reduction(sweep_.objectives);
  for (const MetricPoint& point : trial.curve) {
    if (point.kind < kind_) continue;
    reduction.add(point.name, point.step, point.value);
    judge(entry, trial.trial,
          {point.step, point.value, reduction.value(0).value_or(NAN), point.kind,
           reduction.has_finite(0)});
  }
}

Conclusion Scoreboard::conclude(std::span<const TrialResult> trials) const {
  const auto& objectives = sweep_.objectives;
  const bool pruned = any_is(trials, State::kPruned);
  if (!pruned &&
      (std::ssize(trials) < sweep_.search.repeats || std::ranges::any_of(trials, is_open)))
    return {};
  Conclusion conclusion{
      {pruned || any_is(trials, State::kFailed) ? Kind::kFailed : Kind::kUnknown}};
  search::Result& result = conclusion.result;
  std::vector<const TrialResult*> counted;
  for (const TrialResult& trial : trials) {
    if (trial.state == (pruned ? State::kPruned : State::kCompleted) && !trial.objectives.empty())
      counted.push_back(&trial);
  }
  if (counted.empty()) return conclusion;
  std::vector<double> means;
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    std::vector<double> values;
    for (const TrialResult* trial : counted) values.push_back(trial->objectives.at(i));
    means.push_back(spread_of(std::move(values)).mean);
    result.losses.push_back(objectives[i].loss(means.back()));
  }
  for (const TrialResult* trial : counted) result.step = std::max(result.step, trial->step);
  result.kind = pruned ? Kind::kPruned : Kind::kCompleted;
  if (!pruned && std::ssize(counted) >= sweep_.search.repeats) {
    conclusion.trial = (*std::ranges::min_element(counted, {}, &TrialResult::trial))->trial;
    conclusion.objectives = std::move(means);
  }
  return conclusion;
}

void Scoreboard::on_start(ConfigId config, TrialId trial, std::span<const TrialResult> siblings,
                          bool starts_over) {
  Entry& entry = entry_of(config);
  if (entry.trials.empty()) {
    entry.trials.assign(siblings.begin(), siblings.end());
    if (any_is(siblings, State::kPruned)) pruned_.insert(config);
  }
  std::erase_if(entry.trials, [&](const TrialResult& other) { return other.trial == trial; });
  entry.trials.push_back({trial, State::kRunning});
  if (!starts_over) return;
  entry.own.erase(trial);
  if (entry.trials.size() == 1) forget_curve(entry);
}

Conclusion Scoreboard::on_end(ConfigId config, TrialResult result) {
  Entry& entry = entry_of(config);
  std::vector<TrialResult>& trials = entry.trials;
  has_completed_ = has_completed_ || result.state == State::kCompleted;
  std::erase_if(trials, [&](const TrialResult& other) { return other.trial == result.trial; });
  trials.push_back(std::move(result));
  Conclusion conclusion = conclude(trials);
  if (!can_rank(trials) && entry.curve.last) reprieve_beaten(forget_curve(entry));
  if (conclusion.result.kind != Kind::kPending && std::ranges::none_of(trials, is_open) &&
      !is_pruned(config))
    entries_.erase(config);
  return conclusion;
}

void Scoreboard::on_requeue(ConfigId config, TrialId trial) {
  const auto entry = entries_.find(config);
  if (entry == entries_.end()) {
    if (early_stop_) early_stop_->withdraw(config.value);  // Its next attempt draws a new curve.
    return;
  }
  for (TrialResult& other : entry->second.trials) {
    if (other.trial == trial) other = {trial, State::kQueued};
  }
}

bool Scoreboard::stops_at_convergence() const {
  return sweep_.early_stop && sweep_.early_stop->rule == search::Rule::kPatience;
}

std::optional<search::Cut> Scoreboard::judge(Entry& entry, TrialId trial,
                                             const Sighting& sighting) {
  const Objective& objective = sweep_.objectives[0];
  return early_stop_->judge({sighting.step, objective.loss(sighting.value),
                             objective.loss(sighting.reduced), sighting.has_been_finite},
                            stops_at_convergence() ? entry.own[trial] : entry.curve);
}

std::optional<std::string> Scoreboard::on_report(ConfigId config, TrialId trial,
                                                 const Sighting& sighting) {
  if (!sweep_.early_stop || sighting.kind < kind_) return std::nullopt;
  if (std::exchange(kind_, sighting.kind) != sighting.kind) {
    // All that was judged so far was judged by values that have turned out not to count.
    for (const ConfigId pruned : std::vector(latest_pruned_.begin(), latest_pruned_.end()))
      reprieve(pruned);
    early_stop_ = search::make_early_stop(*sweep_.early_stop);
    for (auto& [id, entry] : entries_) entry = {std::move(entry.trials), {id.value}, {}};
  }
  Entry& entry = entry_of(config);
  if (!can_rank(entry.trials) && !stops_at_convergence()) return std::nullopt;
  const auto cut = judge(entry, trial, sighting);
  if (!cut) return std::nullopt;
  if (stops_at_convergence()) {
    // Until a trial has shown that nothing but training lines come, others may yet.
    if (kind_ == LineKind::kTraining && !has_completed_) return std::nullopt;
  } else {
    if (any_is(entry.trials, State::kCompleted)) return std::nullopt;
    prune(config);
  }
  const Objective& objective = sweep_.objectives[0];
  return fmt::format("stopped at step {}, where {} was {}; the threshold was {}, {}", sighting.step,
                     printable(objective.metric), format_rounded(objective.loss(cut->loss)),
                     format_rounded(objective.loss(cut->threshold)), cut->among);
}

void Scoreboard::prune(ConfigId config) {
  pruned_.insert(config);
  latest_pruned_.push_back(config);
  if (latest_pruned_.size() <= search::EarlyStop::kWindow) return;
  const ConfigId oldest = latest_pruned_.front();
  latest_pruned_.pop_front();
  if (std::ranges::any_of(entries_.at(oldest).trials, is_open)) return;
  entries_.erase(oldest);
  if (sweep_.search.repeats == 1) pruned_.erase(oldest);
}

std::map<int, double> Scoreboard::forget_curve(Entry& entry) {
  const search::Curve curve = std::exchange(entry.curve, {entry.curve.id});
  return curve.last ? early_stop_->withdraw(curve.id) : std::map<int, double>();
}

void Scoreboard::on_departed(std::span<const std::vector<MetricPoint>> curves) {
  if (!sweep_.early_stop) return;
  const auto& rule = *sweep_.early_stop;
  std::map<int, double> least;
  for (const std::vector<MetricPoint>& points : curves) {
    // A rule of its own shows where the curve met the rungs, and leaves today's as they are.
    auto kept = std::exchange(early_stop_, search::make_early_stop(rule));
    Entry entry;
    replay(entry, {.trial = {}, .curve = points});
    for (const auto& [rung, loss] : early_stop_->withdraw(entry.curve.id)) {
      double& lowest = least.try_emplace(rung, loss).first->second;
      lowest = std::min(lowest, loss);
    }
    early_stop_ = std::move(kept);
  }
  reprieve_beaten(least);
}

void Scoreboard::reprieve_beaten(const std::map<int, double>& beaten_by) {
  std::vector<ConfigId> passing;
  for (const ConfigId config : latest_pruned_) {
    const search::Curve& curve = entries_.at(config).curve;
    const auto rival = curve.tested ? beaten_by.find(curve.tested->rung) : beaten_by.end();
    if (curve.tested && rival != beaten_by.end() && rival->second < curve.tested->loss &&
        early_stop_->passes(curve))
      passing.push_back(config);
  }
  for (const ConfigId config : passing) reprieve(config);
}

void Scoreboard::reprieve(ConfigId config) {
  Entry& entry = entries_.at(config);
  if (!can_rank(entry.trials)) return;
  reprieves_.push_back({config, entry.trials});
  for (TrialResult& trial : entry.trials) {
    if (trial.state == State::kPruned) trial = {trial.trial, State::kQueued};
  }
  forget_curve(entry);
  pruned_.erase(config);
  std::erase(latest_pruned_, config);
}

std::vector<ConfigId> find_reprieved(const config::Sweep& sweep,
                                     std::span<const PastConfig> history,
                                     std::span<const std::vector<MetricPoint>> departed) {
  std::vector<ConfigId> configs;
  Scoreboard scoreboard(sweep, history);
  if (sweep.early_stop && !scoreboard.stops_at_convergence()) {
    scoreboard.on_departed(departed);
    for (const Reprieve& reprieve : scoreboard.take_reprieves()) configs.push_back(reprieve.config);
    return configs;
  }
  // With no rule left that compares trials, every one passes.
  for (const PastConfig& past : history) {
    if (past.in_space && !departed.empty() && any_is(past.trials, State::kPruned))
      configs.push_back(past.id);
  }
  return configs;
}

}  // namespace winnow::driver
