#include "html/sweep_results.h"

#include <algorithm>
#include <cmath>

#include "space/random.h"

namespace winnow::html {
namespace {

constexpr std::size_t kMostForImportance = 4000;

// Returns the first `most` trials in order of their keys.
template <class Key>
SweepResults::Trials least_by(SweepResults::Trials trials, std::size_t most, Key key) {
  const auto end = trials.begin() + static_cast<std::ptrdiff_t>(std::min(most, trials.size()));
  std::ranges::partial_sort(trials, end, {},
                            [&](TrialId trial) { return std::pair(key(trial), trial); });
  trials.erase(end, trials.end());
  return trials;
}

}  // namespace

SweepResults::SweepResults(store::Reader& reader, bool with_spans)
    : reader_(reader),
      data_(reader.report_data(with_spans)),
      parameters_(insight::read_parameters(data_.definition, data_.metadata.params)),
      common_step_(find_common_step()) {}

bool SweepResults::has_result(TrialId trial) const {
  const auto has_value = [&](const auto& values) {
    return !std::isnan(values[position_of(trial)]);
  };
  return is_counted(trial) && state_of(trial) == State::kCompleted && !objectives().empty() &&
         std::ranges::all_of(data_.objectives, has_value);
}

SweepResults::Trials SweepResults::select(const std::function<bool(TrialId)>& wanted) const {
  Trials trials;
  for (TrialId trial{1}; trial.value <= std::ssize(data_.states); ++trial.value) {
    if (wanted(trial)) trials.push_back(trial);
  }
  return trials;
}

SweepResults::Trials SweepResults::sample(Trials trials, std::size_t most) {
  if (trials.size() <= most) return trials;
  trials = least_by(std::move(trials), most, [](TrialId trial) {
    return space::Random(static_cast<std::uint64_t>(trial.value)).bits();
  });
  std::ranges::sort(trials);
  return trials;
}

SweepResults::Trials SweepResults::best(std::size_t most) const {
  return least_by(select([this](TrialId trial) { return has_result(trial); }), most,
                  [this](TrialId trial) { return objectives()[0].loss(value_of(trial)); });
}

std::size_t SweepResults::trial_limit(std::size_t values) const {
  return std::max<std::size_t>(values / (parameters_.size() + 1), 100);
}

std::vector<insight::DataPoint> SweepResults::results(
    const Trials& trials, const std::function<double(TrialId)>& value) const {
  std::vector<insight::DataPoint> all;
  for (store::TrialDetails& one : reader_.details(trials))
    all.push_back({std::move(one.params), value(one.trial)});
  return all;
}

bool SweepResults::is_measured(TrialId trial) const {
  return (state_of(trial) == State::kCompleted || state_of(trial) == State::kPruned) &&
         is_counted(trial) && !objectives().empty() && !std::isnan(value_of(trial));
}

// Leaving the stopped trials out would leave only good ones, which hides what makes them good. So
// no more than a twentieth of all are given up for a later step.
std::optional<double> SweepResults::find_common_step() const {
  const Trials measured =
      sample(select([this](TrialId trial) { return is_measured(trial); }), kMostForImportance);
  Trials stopped = measured;
  std::erase_if(stopped, [this](TrialId trial) { return state_of(trial) != State::kPruned; });
  if (stopped.empty()) return std::nullopt;
  std::vector<double> steps;
  for (const store::CurvePoint& last :
       reader_.points_up_to(stopped, objectives()[0].metric, INFINITY)) {
    if (!std::isnan(last.step)) steps.push_back(last.step);
  }
  std::ranges::sort(steps);
  const std::size_t given_up = measured.size() / 20;
  return given_up < steps.size() ? std::optional(steps[given_up]) : std::nullopt;
}

std::vector<double> SweepResults::comparable(const Trials& trials, std::size_t objective) const {
  std::vector<double> values;
  if (!common_step_) {
    for (const TrialId trial : trials)
      values.push_back(has_result(trial) ? value_of(trial, objective) : NAN);
    return values;
  }
  const std::string& metric = objectives()[objective].metric;
  const auto lasts = reader_.points_up_to(trials, metric, INFINITY);
  const auto points = reader_.points_up_to(trials, metric, *common_step_);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const bool has_got_there = has_result(trials[i]) || lasts[i].step >= *common_step_;
    values.push_back(is_measured(trials[i]) && has_got_there ? points[i].value : NAN);
  }
  return values;
}

insight::Importance SweepResults::importance(std::size_t objective) const {
  const Trials measured = sample(select([this](TrialId trial) { return is_measured(trial); }),
                                 std::min(trial_limit(50'000), kMostForImportance));
  const std::vector<double> values = comparable(measured, objective);
  std::size_t next = 0;
  std::vector<insight::DataPoint> points =
      results(measured, [&](TrialId) { return values[next++]; });
  std::erase_if(points, [](const insight::DataPoint& point) { return std::isnan(point.value); });
  return insight::measure_importance(parameters_, points);
}

}  // namespace winnow::html
