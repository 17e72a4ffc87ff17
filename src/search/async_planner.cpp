#include "search/async_planner.h"

#include <chrono>
#include <utility>

namespace winnow::search {

AsyncPlanner::AsyncPlanner(const space::Space& space, const Settings& settings, bool suggests,
                           Executor executor, Situation situation)
    : planner_(std::make_shared<Planner>(space, settings, suggests)),
      executor_(std::move(executor)),
      situation_(std::move(situation)) {}

void AsyncPlanner::observe(space::Configuration params, Result result) {
  has_grown_ =
      has_grown_ || (result.kind == Result::Kind::kPending && !result.curve.points.empty());
  news_.emplace_back(std::move(params), std::move(result));
  is_idle_ = false;
}

void AsyncPlanner::start_job(bool has_free_slot) {
  PlanRequest request = situation_();
  request.news = std::exchange(news_, {});
  request.has_free_slot = job_has_slot_ = has_free_slot;
  has_grown_ = false;
  job_ = start_on(executor_, [planner = planner_, request = std::move(request)]() mutable {
    return planner->plan(std::move(request));
  });
  collect();
}

void AsyncPlanner::collect() {
  if (!job_.valid() || job_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  Plan plan = job_.get();
  stops_.insert(stops_.end(), plan.stops.begin(), plan.stops.end());
  if (plan.action != Plan::Action::kNothing) {
    for_slot_ = std::move(plan);
  } else if (job_has_slot_) {
    is_idle_ = news_.empty();
  }
}

std::optional<Plan::Stop> AsyncPlanner::next_stop() {
  collect();
  if (stops_.empty() && has_grown_ && !job_.valid()) start_job(false);
  if (stops_.empty()) return std::nullopt;
  Plan::Stop first = std::move(stops_.front());
  stops_.pop_front();
  return first;
}

std::optional<Plan> AsyncPlanner::next_for_slot() {
  collect();
  if (!for_slot_ && !is_idle_ && !job_.valid()) start_job(true);
  if (!for_slot_ && is_idle_) return Plan();
  return std::exchange(for_slot_, std::nullopt);
}

}  // namespace winnow::search
