// Asks a model for configurations without making its caller wait: the model and its history are
// touched only by jobs, one at a time, which an executor may run on another thread.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "search/result.h"
#include "search/settings.h"

namespace winnow::search {

/// Runs the job, now or later. Jobs do not throw.
using Executor = std::function<void(std::function<void()>)>;

/// What `auto` starts with, for a search that has an objective and does not cover a grid.
Method choose_adaptive(const space::Space& space);
/// From this many results on, `auto` leaves the search to tpe, whose cost does not grow.
inline constexpr std::int64_t kMostForGp = 250;

class Advisor {
 public:
  struct Advice {
    std::optional<space::Configuration> params;  // nothing leaves the choice to a plain sampler
    Method method = Method::kTpe;
  };

  /// Without an executor, jobs run at once.
  Advisor(std::shared_ptr<const space::Space> space, const Settings& settings, Executor executor);

  void observe(space::Configuration params, Result result);
  /// Starts a job unless one is under way, and gives its advice once it is done. That goes by what
  /// was observed before it started. Throws what the job could not.
  std::optional<Advice> ask();

 private:
  using Results = std::vector<std::pair<space::Configuration, Result>>;
  struct SharedState;

  std::shared_ptr<SharedState> state_;
  Executor executor_;
  Results new_results_;
  std::future<Advice> advice_;
};

}  // namespace winnow::search
