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
      parameters_(insight::read_parameters(data_.definition, data_.metadata.params)) {}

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

insight::Importance SweepResults::importance(std::size_t objective) const {
  const auto value = [&](TrialId trial) { return value_of(trial, objective); };
  const Trials measured = select([&](TrialId trial) {
    return (state_of(trial) == State::kCompleted || state_of(trial) == State::kPruned) &&
           is_counted(trial) && !std::isnan(value(trial));
  });
  const std::size_t most = std::min(trial_limit(50'000), kMostForImportance);
  return insight::measure_importance(parameters_, results(sample(measured, most), value));
}

}  // namespace winnow::html
