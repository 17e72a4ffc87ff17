#include "driver/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/reduction.h"
#include "base/spread.h"
#include "base/text.h"

namespace winnow::driver {
namespace {

using Kind = search::Result::Kind;

bool is_open(const TrialResult& trial) {
  return trial.state == State::kQueued || trial.state == State::kRunning;
}

bool any_is(std::span<const TrialResult> trials, State state) {
  return std::ranges::count(trials, state, &TrialResult::state) > 0;
}

}  // namespace

Scoreboard::Scoreboard(const config::Sweep& sweep, std::span<const PastConfig> history)
    : sweep_(sweep), has_history_(!history.empty()) {
  if (!sweep.early_stop) return;
  early_stop_ = search::make_early_stop(*sweep.early_stop);
  for (const PastConfig& past : history) replay(past);
}

void Scoreboard::replay(const PastConfig& past) {
  Entry entry;
  for (const TrialResult& trial : past.trials) {
    Reduction reduction(sweep_.objectives);
    for (const Point& point : trial.curve) {
      reduction.add(point.name, point.step, point.value);
      const Sighting sighting{point.step, point.value, reduction.value(0).value_or(NAN)};
      // What it printed while it was being stopped was never judged.
      if (judge(entry, trial.trial, sighting) && trial.state == State::kPruned) break;
    }
  }
  if (conclude(past.trials).result.kind == Kind::kPending) open_.emplace(past.id, std::move(entry));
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
  // One that ran out of patience had got as far as it would.
  const bool cut_short =
      pruned && !(sweep_.early_stop && sweep_.early_stop->rule == search::Rule::kPatience);
  result.kind = cut_short ? Kind::kPruned : Kind::kCompleted;
  if (!cut_short) result.step = 0;
  if (!pruned && std::ssize(counted) >= sweep_.search.repeats) {
    conclusion.trial = (*std::ranges::min_element(counted, {}, &TrialResult::trial))->trial;
    conclusion.objectives = std::move(means);
  }
  return conclusion;
}

void Scoreboard::on_start(ConfigId config, TrialId trial, std::span<const TrialResult> siblings) {
  Entry& entry = open_[config];
  if (entry.trials.empty()) entry.trials.assign(siblings.begin(), siblings.end());
  if (any_is(siblings, State::kPruned)) pruned_.insert(config);
  std::erase_if(entry.trials, [&](const TrialResult& other) { return other.trial == trial; });
  entry.trials.push_back({trial, State::kRunning});
}

Conclusion Scoreboard::on_end(ConfigId config, TrialResult result) {
  std::vector<TrialResult>& trials = open_[config].trials;
  std::erase_if(trials, [&](const TrialResult& other) { return other.trial == result.trial; });
  trials.push_back(std::move(result));
  Conclusion conclusion = conclude(trials);
  if (conclusion.result.kind != Kind::kPending && std::ranges::none_of(trials, is_open))
    open_.erase(config);
  return conclusion;
}

std::optional<search::Cut> Scoreboard::judge(Entry& entry, TrialId trial,
                                             const Sighting& sighting) {
  const Objective& objective = sweep_.objectives[0];
  const bool alone = sweep_.early_stop && sweep_.early_stop->rule == search::Rule::kPatience;
  return early_stop_->judge(
      {sighting.step, objective.loss(sighting.value), objective.loss(sighting.reduced)},
      alone ? entry.own[trial] : entry.curve);
}

std::optional<std::string> Scoreboard::on_report(ConfigId config, TrialId trial,
                                                 const Sighting& sighting) {
  // Ordinary output is discarded by tagged reports, so once there are such it is no evidence.
  if (!sweep_.early_stop || (sighting.ordinary && judged_tagged_)) return std::nullopt;
  if (!sighting.ordinary && std::exchange(judged_ordinary_, false)) {
    if (!has_history_) early_stop_ = search::make_early_stop(*sweep_.early_stop);
    for (auto& [id, entry] : open_) entry = {std::move(entry.trials), {}, {}};
  }
  (sighting.ordinary ? judged_ordinary_ : judged_tagged_) = true;
  Entry& entry = open_[config];
  const auto cut = judge(entry, trial, sighting);
  if (!cut || any_is(entry.trials, State::kCompleted)) return std::nullopt;
  if (sweep_.search.repeats > 1) pruned_.insert(config);
  const Objective& objective = sweep_.objectives[0];
  return fmt::format("stopped at step {}, where {} was {}; the threshold was {}, {}", sighting.step,
                     printable(objective.metric), format_rounded(objective.loss(cut->loss)),
                     format_rounded(objective.loss(cut->threshold)), cut->among);
}

}  // namespace winnow::driver
