// Asks a Planner without making the caller wait. Only jobs touch the planner. They run one at a
// time, and an executor may run them on another thread.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>

#include "search/async_model.h"
#include "search/planner.h"

namespace winnow::search {

class AsyncPlanner {
 public:
  /// It says how the budget stands when a job starts.
  using Situation = std::function<PlanRequest()>;

  /// The space and the settings must outlive it and its jobs. Without an executor, jobs run at
  /// once.
  AsyncPlanner(const space::Space& space, const Settings& settings, bool suggests,
               Executor executor, Situation situation);

  void observe(space::Configuration params, Result result);
  /// Returns the next trial to stop. It starts a job if a curve has grown.
  std::optional<Plan::Stop> next_stop();
  /// Returns what to do with a free slot, or nothing until a job has found that.
  std::optional<Plan> next_for_slot();
  /// Returns whether the last free slot was given nothing, and nothing has happened since.
  [[nodiscard]] bool is_idle() const { return is_idle_; }
  /// Says that it would have nothing to do with a free slot.
  void set_idle() { is_idle_ = true; }

 private:
  void start_job(bool has_free_slot);
  void collect();

  std::shared_ptr<Planner> planner_;
  Executor executor_;
  Situation situation_;
  std::vector<std::pair<space::Configuration, Result>> news_;
  bool has_grown_ = false;  // A running trial's curve is among the news.
  std::future<Plan> job_;
  bool job_has_slot_ = false;
  std::deque<Plan::Stop> stops_;
  std::optional<Plan> for_slot_;
  bool is_idle_ = false;
};

}  // namespace winnow::search
