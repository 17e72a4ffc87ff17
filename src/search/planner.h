// Decides, for early stopping of type `auto`, which trials stop and what a free slot does next.
//
// Each choice is a configuration, new, running or stopped, and has a worth: the gain that it is
// expected to bring for each unit of cost, given that it can be stopped again on the way. A slot
// takes the choice of the highest worth, and a trial stops at a rung if another choice is worth
// clearly more. Where early steps say little about late ones, an early stop saves less than it
// risks, and so trials run longer. Nothing starts that the budget could not finish beside the
// likely winner.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "search/result.h"
#include "search/resume_price.h"
#include "search/settings.h"

namespace winnow::search {

struct PlanRequest {
  std::vector<std::pair<space::Configuration, Result>> news{};
  bool has_free_slot = false;
  bool may_start_new = true;
  double steps = 0;  // The sweep has run so many,
  double other_trainings =
      0;  // and has run or promised so many trainings whose steps are not in that.
  double steps_behind =
      0;  // Running trials that have gone back need so many to get where they were.
  std::optional<Seconds> time_left{};
  Seconds startup = 0;  // An attempt takes this long to begin training.
  ResumePrice price{};
};

struct Plan {
  struct Stop {
    Digest key;
    std::string why;
  };
  enum class Action : std::uint8_t { kNothing, kStartNew, kResume };

  std::vector<Stop> stops{};
  Action action = Action::kNothing;
  /// A new configuration has none here if it is for the search's own sampler to choose.
  std::optional<space::Configuration> params{};
  Digest resumed_key{};
  Result resumed{};
};

class Planner {
 public:
  /// The space and the settings must outlive it. Unless it `suggests`, it never chooses parameters.
  Planner(const space::Space& space, const Settings& settings, bool suggests);
  ~Planner();
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  Plan plan(PlanRequest request);

 private:
  struct State;
  class Decision;

  std::unique_ptr<State> state_;
};

}  // namespace winnow::search
