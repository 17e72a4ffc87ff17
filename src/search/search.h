// Hands out configurations that have not been tried, one at a time, until the budget is spent.
// It holds no list of what was or will be tried.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "search/sampler.h"

namespace winnow::search {

struct Proposal {
  space::Configuration params;
  Digest key;
  std::string cursor;  // a search that starts from here proposes this again, unless it was tried
};

class Search {
 public:
  using WasTried = std::function<bool(const Digest&)>;

  /// `space` must outlive the search.
  Search(const space::Space& space, const Settings& settings, std::int64_t budget_used,
         const std::string& cursor);

  /// Looks at a bounded number of points, so nothing means "ask again" unless `remaining` is 0.
  /// `was_tried` must also cover what this search has handed out. If it throws, no point is lost.
  std::optional<Proposal> next(const WasTried& was_tried);
  [[nodiscard]] std::int64_t remaining() const { return remaining_; }
  /// Whether the space ran out before the budget.
  [[nodiscard]] bool is_used_up() const { return used_up_; }
  /// Why it gave up; empty unless it did.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// In a row, up to now.
  [[nodiscard]] std::int64_t excluded() const { return excluded_; }

 private:
  void propose();
  void give_up(std::string problem);

  std::unique_ptr<Sampler> sampler_;
  std::vector<space::Configuration> first_;  // the next one last
  std::string start_;
  std::int64_t max_rejected_;
  std::int64_t remaining_;
  std::optional<Proposal> unchecked_;
  bool is_from_sampler_ = false;
  std::int64_t excluded_ = 0;
  bool used_up_ = false;
  std::string problem_;
};

/// The first configuration that has `values` and that the sampler would come to, among as many as
/// can be looked at in a moment. Each value must be one of its parameter's.
std::optional<space::Configuration> fill_in(const space::Space& space, const Settings& settings,
                                            const Table& values);

}  // namespace winnow::search
