// This asks a model for configurations without making the caller wait. Only jobs touch the model
// and its history. They run one at a time, and an executor may run them on another thread.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "search/result.h"
#include "search/settings.h"

namespace winnow::search {

/// An executor runs the job, now or later. Jobs do not throw.
using Executor = std::function<void(std::function<void()>)>;

/// Has the executor run the function, or runs it at once if there is none.
template <class Function>
auto start_on(const Executor& executor, Function function) {
  using Task = std::packaged_task<std::invoke_result_t<Function>()>;
  const auto task = std::make_shared<Task>(std::move(function));
  auto result = task->get_future();
  if (executor) {
    executor([task] { (*task)(); });
  } else {
    (*task)();
  }
  return result;
}

/// Returns the method that `auto` starts with, if there is an objective and no grid to cover.
Method choose_adaptive(const space::Space& space);
/// From this many results on, `auto` switches to tpe, whose cost does not grow.
inline constexpr std::int64_t kMostForGp = 250;

class AsyncModel {
 public:
  struct Suggestion {
    std::optional<space::Configuration> params;  // If this is empty, a plain sampler chooses.
    Method method = Method::kTpe;
  };

  /// Without an executor, jobs run at once. The settings must outlive it and its jobs.
  AsyncModel(std::shared_ptr<const space::Space> space, const Settings& settings,
             Executor executor);

  void observe(space::Configuration params, Result result);
  /// Starts a job unless one is under way, and returns its result once it is done. The job knows
  /// only what was observed before it started. Rethrows whatever the model threw.
  std::optional<Suggestion> ask();

 private:
  using Results = std::vector<std::pair<space::Configuration, Result>>;
  struct SharedState;

  std::shared_ptr<SharedState> state_;
  Executor executor_;
  Results new_results_;
  std::future<Suggestion> suggestion_;
};

}  // namespace winnow::search
