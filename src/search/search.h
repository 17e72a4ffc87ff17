// Hands out configurations that have not been tried, one at a time, until the budget is spent.
// It holds no list of what was or will be tried.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "base/units.h"
#include "search/sampler.h"

namespace winnow::search {

/// The budget of a search that only time ends.
inline constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();

struct Settings {
  Method method = Method::kGrid;
  std::int64_t seed = 0;
  /// Configurations to try over the sweep's life. Never more than the space holds.
  std::int64_t budget = 0;
  /// Running time over the sweep's life.
  std::optional<Seconds> time{};
};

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

 private:
  std::optional<Proposal> propose();

  std::unique_ptr<Sampler> sampler_;
  std::int64_t remaining_;
  std::optional<Proposal> unchecked_;
  bool repeated_ = false;
};

}  // namespace winnow::search
