// Hands out configurations that have not been tried, one at a time, until the budget is spent:
// those of `first`, and then a model's or a sampler's. With parameters that are marked `grid`, each
// of their combinations, a stratum, has its own, and the one that has had the fewest goes next.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "model/trial_store.h"
#include "search/advisor.h"
#include "search/sampler.h"

namespace winnow::search {

inline constexpr std::size_t kMostStrata = 10'000;

struct Proposal {
  space::Configuration params;
  Digest key;
  std::string cursor;  // a sampler that starts from here proposes this again, unless it was tried
};

class Search {
 public:
  using WasTried = std::function<bool(const Digest&)>;

  /// `space` must outlive the search, and any job that it has given to the executor.
  Search(const space::Space& space, Settings settings, const ResumeState& resume_state = {},
         Executor executor = {});

  /// Looks at a bounded number of points, so nothing means "ask again" unless `remaining` is 0: at
  /// once, or if it `is_waiting`, when the executor has run the job. `was_tried` must also cover
  /// what this search has handed out. If it throws, no point is lost.
  std::optional<Proposal> next(const WasTried& was_tried);
  /// What it hands out is pending until it hears otherwise.
  void observe(const space::Configuration& params, Result result);

  [[nodiscard]] std::int64_t remaining() const { return remaining_; }
  [[nodiscard]] bool is_waiting() const { return waiting_; }
  /// Whether the space ran out before the budget.
  [[nodiscard]] bool is_used_up() const { return queue_.empty(); }
  /// Why it gave up; empty unless it did.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// In a row, up to now.
  [[nodiscard]] std::int64_t excluded() const { return excluded_; }
  /// The one that is in use.
  [[nodiscard]] Method method() const { return method_; }

 private:
  struct Stratum {
    Table values;
    std::int64_t used = 0;
    std::shared_ptr<const space::Space> space{};
    std::unique_ptr<Sampler> sampler{};
    std::optional<Advisor> advisor{};
    bool advised = false;  // to leave the next one to the sampler
  };

  Stratum& open(std::size_t index);
  [[nodiscard]] std::optional<std::size_t> stratum_of(const space::Configuration& params) const;
  void propose();
  void propose_from(std::size_t index);
  void take(const Proposal& proposal);
  void give_up(std::string problem);

  const space::Space& space_;
  Settings settings_;
  Executor executor_;
  Method method_;
  std::size_t first_taken_ = 0;
  std::string cursor_;
  std::vector<Stratum> strata_;
  std::map<std::string, std::size_t> by_values_;          // canonical; empty with one stratum
  std::set<std::pair<std::int64_t, std::size_t>> queue_;  // `used` and index of those with points
  std::int64_t remaining_;
  std::optional<Proposal> unchecked_;
  Sampler* proposer_ = nullptr;  // of that, if it is a sampler
  std::int64_t excluded_ = 0;
  bool waiting_ = false;
  std::string problem_;
};

}  // namespace winnow::search
