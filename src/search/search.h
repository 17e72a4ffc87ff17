// Hands out configurations that have not been tried, one at a time, until the budget is spent:
// the baseline, those of `first`, and then a model's or a sampler's. With parameters that are
// marked `grid`, each of their combinations, a stratum, has its own, and the one that has had the
// fewest goes next.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "model/resume_state.h"
#include "search/async_model.h"
#include "search/sampler.h"

namespace winnow::search {

inline constexpr std::size_t kMostStrata = 10'000;

struct Proposal {
  space::Configuration params;
  Digest key;
  std::string cursor;  // A sampler that starts here proposes this again, unless it was tried.
};

class Search {
 public:
  using WasTried = std::function<bool(const Digest&)>;

  /// The space and the settings must outlive the search, and any job that it has given to the
  /// executor. If it `is_guided`, it has no model of its own, and takes what is offered.
  Search(const space::Space& space, const Settings& settings, const ResumeState& resume_state = {},
         Executor executor = {}, bool is_guided = false);

  /// Looks at a bounded number of points, so nothing means "ask again" unless `remaining` is 0: at
  /// once, or if it `is_waiting`, when the executor has run the job. `was_tried` must also cover
  /// what this search has handed out. If it throws, no point is lost.
  std::optional<Proposal> next(const WasTried& was_tried);
  /// A configuration that it hands out is pending until it hears otherwise.
  void observe(const space::Configuration& params, Result result);
  /// Makes this the next proposal after those of `first`, unless it has been tried.
  void offer(space::Configuration params) { offered_ = std::move(params); }

  /// Returns whether the next proposal is one of the settings' `first`.
  bool has_first_left(const WasTried& was_tried);
  /// Returns whether the baseline is yet to be proposed.
  [[nodiscard]] bool has_baseline_left() const { return has_baseline_left_; }
  [[nodiscard]] std::int64_t remaining() const { return remaining_; }
  [[nodiscard]] bool is_waiting() const { return waiting_; }
  /// Returns whether the space ran out before the budget.
  [[nodiscard]] bool is_used_up() const { return queue_.empty(); }
  /// Says why it gave up, and is empty unless it did.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// Counts the points that the constraints have just excluded in a row.
  [[nodiscard]] std::int64_t excluded() const { return excluded_; }
  /// Returns the method in use, which `auto` may change.
  [[nodiscard]] Method method() const { return method_; }

 private:
  struct Stratum {
    Table values;
    std::int64_t used = 0;
    std::shared_ptr<const space::Space> space{};
    std::unique_ptr<Sampler> sampler{};
    std::optional<AsyncModel> model{};
    bool has_suggested = false;  // The model has had its turn, so the sampler proposes next.
  };

  Stratum& open(std::size_t index);
  [[nodiscard]] std::optional<std::size_t> stratum_of(const space::Configuration& params) const;
  void propose();
  void propose_from(std::size_t index);
  void take(const Proposal& proposal);
  void give_up(std::string problem);

  const space::Space& space_;
  const Settings& settings_;
  Executor executor_;
  Method method_;
  bool has_models_;
  bool has_baseline_left_;
  std::optional<space::Configuration> offered_;
  std::size_t first_taken_ = 0;
  std::string cursor_;
  std::vector<Stratum> strata_;
  std::map<std::string, std::size_t> by_values_;  // With one stratum it is empty.
  /// Each stratum that has points left is here, as its `used` and its index.
  std::set<std::pair<std::int64_t, std::size_t>> queue_;
  std::int64_t remaining_;
  std::optional<Proposal> unchecked_;
  Sampler* proposer_ = nullptr;  // It is null unless a sampler proposed `unchecked_`.
  std::int64_t excluded_ = 0;
  bool waiting_ = false;
  std::string problem_;
};

}  // namespace winnow::search
