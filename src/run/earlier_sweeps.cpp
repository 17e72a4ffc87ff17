#include "run/earlier_sweeps.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "run/locate_sweep.h"
#include "store/reader.h"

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

search::EarlierSweep read_earlier(const LoadedSweep& loaded, const std::string& path) {
  const store::SweepPaths paths = locate(os::resolve(loaded.base_folder, path));
  if (os::file_identity(paths.folder) == os::file_identity(loaded.paths.folder))
    throw InputError(quote(path) + " is this sweep, which learns from its own results anyway");
  store::Reader reader(paths);
  const store::RunMetadata metadata = reader.overview().metadata;
  const auto is_shared = [&](const space::Parameter& parameter) {
    return parameter.domain.size() != 1 && std::ranges::count(metadata.params, parameter.name) > 0;
  };
  if (std::ranges::none_of(loaded.sweep.space.parameters(), is_shared))
    throw InputError(quote(path) + " has none of the parameters that vary in this sweep");
  const Objective& objective =
      metadata.objectives.empty() ? loaded.sweep.objectives[0] : metadata.objectives[0];
  search::EarlierSweep results = put_in_order(reader.history(objective, kMostConfigs), objective);
  if (results.empty())
    throw InputError(quote(path) + " has no completed trial with a value of " +
                     quote(objective.metric));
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
