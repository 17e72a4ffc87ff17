#include "search/async_model.h"

#include <algorithm>
#include <chrono>

#include "search/gp_model.h"

namespace winnow::search {
namespace {

constexpr std::int64_t kMostAxesForGp = 40;
constexpr std::size_t kMostPendingForGp = 64;
constexpr std::size_t kFewestEarlierResults = 8;
constexpr double kWidestUntriedEnd = 0.25;

// A model that has converged in the old part of a widened range would only creep into the new part.
// So this returns the best point, moved to an end of a range where nothing has been tried.
std::optional<Coordinates> suggest_at_an_untried_end(const History& history,
                                                     space::Random& random) {
  const std::vector<Axis>& axes = history.encoder().axes();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    for (const double start : {0.0, 1 - kWidestUntriedEnd}) {
      const auto is_there = [&](const Coordinates& point) {
        return point[i] >= start && point[i] <= start + kWidestUntriedEnd;
      };
      if (axes[i].is_category || std::ranges::any_of(history.all(), is_there, &Observation::point))
        continue;
      Coordinates point = history.ranked(1)[0]->point;
      point[i] = start + (kWidestUntriedEnd * random.unit());
      if (history.encoder().snap(point, random) && is_there(point) && !history.has(point))
        return point;
    }
  }
  return std::nullopt;
}

}  // namespace

Method choose_adaptive(const space::Space& space) {
  const auto varies = [](const space::Parameter& one) { return one.domain.size() != 1; };
  return std::ranges::count_if(space.parameters(), varies) <= kMostAxesForGp ? Method::kGp
                                                                             : Method::kTpe;
}

struct AsyncModel::SharedState {
  SharedState(std::shared_ptr<const space::Space> searched_space, const Settings& search)
      : space(std::move(searched_space)), settings(search), method(search.method) {}

  Suggestion suggest(Results new_results) {
    const bool is_first = !history;
    if (!history) history.emplace(*space);
    for (auto& [params, result] : new_results) history->add(params, std::move(result));
    if (settings.automatic && method == Method::kGp &&
        (std::cmp_greater_equal(history->finished(), kMostForGp) ||
         history->count(Result::Kind::kPending) > kMostPendingForGp)) {
      method = Method::kTpe;
      model.reset();
    }
    if (!model)
      model = method == Method::kGp ? std::make_unique<GpModel>(settings, *history) : make_tpe();
    job_number = std::max(job_number + 1, std::ssize(history->all()));
    space::Random random(settings.seed, "@model", job_number);
    may_be_widened = (is_first || may_be_widened) && history->finished() >= kFewestEarlierResults;
    auto point = may_be_widened ? suggest_at_an_untried_end(*history, random) : std::nullopt;
    may_be_widened = point.has_value();
    if (!point) point = model->suggest(*history, random);
    if (!point) return {std::nullopt, method};
    space::Configuration params = history->encoder().decode(*point);
    history->note_suggested(params);
    return {std::move(params), method};
  }

  std::shared_ptr<const space::Space> space;
  const Settings& settings;
  Method method;
  std::int64_t job_number = 0;
  bool may_be_widened = false;  // This is true only at the start of a resumed search.
  std::optional<History> history;
  std::unique_ptr<Model> model;
};

AsyncModel::AsyncModel(std::shared_ptr<const space::Space> space, const Settings& settings,
                       Executor executor)
    : state_(std::make_shared<SharedState>(std::move(space), settings)),
      executor_(std::move(executor)) {}

void AsyncModel::observe(space::Configuration params, Result result) {
  new_results_.emplace_back(std::move(params), std::move(result));
}

std::optional<AsyncModel::Suggestion> AsyncModel::ask() {
  if (!suggestion_.valid()) {
    suggestion_ =
        start_on(executor_, [state = state_, results = std::exchange(new_results_, {})]() mutable {
          return state->suggest(std::move(results));
        });
  }
  if (suggestion_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return std::nullopt;
  return suggestion_.get();
}

}  // namespace winnow::search
