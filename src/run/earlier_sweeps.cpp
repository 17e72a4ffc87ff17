#include "run/earlier_sweeps.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "run/locate_sweep.h"
#include "store/reader.h"
#include "studies/study.h"

namespace winnow::run {
namespace {

constexpr std::int64_t kMostConfigs = 2000;

// A stopped configuration comes after the completed ones, and the later the sooner it was stopped.
search::EarlierSweep put_in_order(std::span<const PastConfig> configs, const Objective& objective) {
  using Place = std::tuple<State, double, double>;
  std::vector<std::pair<Place, const Table*>> places;
  for (const PastConfig& config : configs) {
    for (const State state : {State::kCompleted, State::kPruned, State::kFailed}) {
      const auto trial = std::ranges::find(config.trials, state, &TrialResult::state);
      const CombinedResult combined = combine(config.trials, state);
      const bool has_value = state != State::kFailed && !combined.trials.empty();
      if (trial == config.trials.end() || (state == State::kCompleted && !has_value)) continue;
      const double loss = has_value ? objective.loss(combined.objectives[0].mean) : INFINITY;
      places.emplace_back(Place(state, -trial->step, loss), &config.params);
      break;
    }
  }
  std::ranges::stable_sort(places, {}, [](const auto& one) { return one.first; });
  search::EarlierSweep results;
  if (places.empty() || std::get<State>(places[0].first) != State::kCompleted) return results;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const bool is_tied = i > 0 && places[i].first == places[i - 1].first;
    results.push_back({*places[i].second, is_tied ? results.back().loss : static_cast<double>(i)});
  }
  return results;
}

struct Earlier {
  std::vector<std::string> params;
  Objective objective;
  std::vector<PastConfig> configs{};
};

Earlier read_own(const LoadedSweep& loaded, const std::string& path) {
  const store::SweepPaths paths = locate(os::resolve(loaded.base_folder, path));
  if (os::file_identity(paths.folder) == os::file_identity(loaded.paths.folder))
    throw InputError(quote(path) + " is this sweep, which learns from its own results anyway");
  store::Reader reader(paths);
  const store::RunMetadata metadata = reader.overview().metadata;
  const Objective& objective =
      metadata.objectives.empty() ? loaded.sweep.objectives[0] : metadata.objectives[0];
  return {metadata.params, objective, reader.history(objective, kMostConfigs)};
}

// A result that breaks one of the study's constraints counts as a failure.
Earlier convert(studies::Study study) {
  Earlier earlier{{}, study.objectives.empty() ? Objective{"value"} : study.objectives[0]};
  std::set<std::string> names;
  for (studies::Trial& trial : study.trials) {
    for (const auto& param : trial.params) names.insert(param.first);
    TrialResult result{{}, trial.breaks_a_constraint ? State::kFailed : trial.state};
    const auto last = trial.last_report.value_or(studies::Trial::Report{0, NAN});
    const double value = trial.values.empty() ? last.value : trial.values[0];
    if (std::isfinite(value)) result.objectives = {value};
    if (result.state == State::kCompleted && !std::isfinite(value)) result.state = State::kFailed;
    if (result.state == State::kPruned) result.step = last.step;
    earlier.configs.push_back({{}, std::move(trial.params), {std::move(result)}});
  }
  earlier.params.assign(names.begin(), names.end());
  return earlier;
}

search::EarlierSweep read_earlier(const LoadedSweep& loaded, const std::string& path) {
  auto study = studies::read_study(path, loaded.base_folder, {loaded.sweep.objectives.data(), 1});
  const Earlier earlier = study ? convert(std::move(*study)) : read_own(loaded, path);
  const auto is_shared = [&](const space::Parameter& parameter) {
    return parameter.domain.size() != 1 && std::ranges::count(earlier.params, parameter.name) > 0;
  };
  if (std::ranges::none_of(loaded.sweep.space.parameters(), is_shared))
    throw InputError(quote(path) + " has none of the parameters that vary in this sweep");
  search::EarlierSweep results = put_in_order(earlier.configs, earlier.objective);
  if (results.empty())
    throw InputError(quote(path) + " has no completed trial with a value of " +
                     quote(earlier.objective.metric));
  return results;
}

}  // namespace

void read_earlier_sweeps(LoadedSweep& loaded) {
  const config::DocumentNode* search = loaded.sweep.document.find("search");
  if (search == nullptr) return;
  for (const config::DocumentNode& path : search->items_of("learn_from")) {
    try {
      loaded.sweep.search.earlier.push_back(read_earlier(loaded, path.text()));
    } catch (const Error& error) {
      path.fail(std::string("in 'learn_from': ") + error.what());
    }
  }
}

}  // namespace winnow::run
