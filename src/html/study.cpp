#include "html/study.h"

#include <algorithm>
#include <cmath>

#include "space/random.h"

namespace winnow::html {
namespace {

constexpr std::size_t kMostForImportance = 4000;

// The first `most` in order of their keys.
template <class Key>
Study::Trials least_by(const Study::Trials& trials, std::size_t most, Key key) {
  std::vector<std::pair<decltype(key(TrialId())), TrialId>> keyed;
  keyed.reserve(trials.size());
  for (const TrialId trial : trials) keyed.emplace_back(key(trial), trial);
  const auto end = keyed.begin() + static_cast<std::ptrdiff_t>(std::min(most, keyed.size()));
  std::ranges::partial_sort(keyed, end);
  Study::Trials least;
  for (auto at = keyed.begin(); at != end; ++at) least.push_back(at->second);
  return least;
}

}  // namespace

Study::Study(store::Reader& reader, bool with_spans)
    : reader_(reader),
      outline_(reader.report_data(with_spans)),
      axes_(insight::read_axes(outline_.definition, outline_.metadata.params)) {}

bool Study::has_result(TrialId trial) const {
  const auto has_value = [&](const auto& values) {
    return !std::isnan(values[position_of(trial)]);
  };
  return counts(trial) && state_of(trial) == State::kCompleted && !objectives().empty() &&
         std::ranges::all_of(outline_.objectives, has_value);
}

Study::Trials Study::all(const std::function<bool(TrialId)>& wanted) const {
  Trials trials;
  for (TrialId trial{1}; trial.value <= std::ssize(outline_.states); ++trial.value) {
    if (wanted(trial)) trials.push_back(trial);
  }
  return trials;
}

Study::Trials Study::sample(Trials trials, std::size_t most) {
  if (trials.size() <= most) return trials;
  trials = least_by(trials, most, [](TrialId trial) {
    return space::Random(static_cast<std::uint64_t>(trial.value)).bits();
  });
  std::ranges::sort(trials);
  return trials;
}

Study::Trials Study::best(std::size_t most) const {
  return least_by(all([this](TrialId trial) { return has_result(trial); }), most,
                  [this](TrialId trial) { return objectives()[0].loss(value_of(trial)); });
}

std::size_t Study::affordable(std::size_t values) const {
  return std::max<std::size_t>(values / (axes_.size() + 1), 100);
}

std::vector<insight::Result> Study::results(const Trials& trials,
                                            const std::function<double(TrialId)>& value) const {
  std::vector<insight::Result> all;
  for (store::TrialDetails& one : reader_.details(trials))
    all.push_back({std::move(one.params), value(one.trial)});
  return all;
}

insight::Importance Study::importance(std::size_t objective) const {
  const auto value = [&](TrialId trial) { return value_of(trial, objective); };
  const Trials measured = all([&](TrialId trial) {
    return (state_of(trial) == State::kCompleted || state_of(trial) == State::kPruned) &&
           counts(trial) && !std::isnan(value(trial));
  });
  const std::size_t most = std::min(affordable(50'000), kMostForImportance);
  return insight::measure_importance(axes_, results(sample(measured, most), value));
}

}  // namespace winnow::html
