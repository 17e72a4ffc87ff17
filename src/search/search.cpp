#include "search/search.h"

#include <algorithm>

namespace winnow::search {

Search::Search(const space::Space& space, const Settings& settings, std::int64_t budget_used,
               const std::string& cursor)
    : sampler_(make_sampler(settings.method, space, settings.seed, cursor, budget_used)),
      remaining_(std::max<std::int64_t>(settings.budget - budget_used, 0)) {}

std::optional<Proposal> Search::next(const WasTried& was_tried) {
  constexpr int kSlice = 256;  // about a millisecond
  for (int i = 0; i < kSlice && remaining_ > 0; ++i) {
    std::string cursor = sampler_->cursor();
    auto params = sampler_->propose(repeated_);
    if (!params) {
      remaining_ = 0;
      break;
    }
    const Digest key = space::key_of(*params);
    repeated_ = was_tried(key);
    if (repeated_) continue;
    --remaining_;
    return Proposal{std::move(*params), key, std::move(cursor)};
  }
  return std::nullopt;
}

}  // namespace winnow::search
