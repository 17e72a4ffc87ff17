#include "search/search.h"

#include <algorithm>
#include <utility>

namespace winnow::search {

Search::Search(const space::Space& space, const Settings& settings, std::int64_t budget_used,
               const std::string& cursor)
    : sampler_(make_sampler(settings.method, space, settings.seed, cursor, budget_used)),
      remaining_(std::max<std::int64_t>(settings.budget - budget_used, 0)) {}

std::optional<Proposal> Search::next(const WasTried& was_tried) {
  constexpr int kSlice = 256;  // about a millisecond
  for (int i = 0; i < kSlice && remaining_ > 0; ++i) {
    if (!unchecked_) unchecked_ = propose();
    if (!unchecked_) {
      remaining_ = 0;
      break;
    }
    repeated_ = was_tried(unchecked_->key);
    auto proposal = std::exchange(unchecked_, std::nullopt);
    if (repeated_) continue;
    --remaining_;
    return proposal;
  }
  return std::nullopt;
}

std::optional<Proposal> Search::propose() {
  std::string cursor = sampler_->cursor();
  auto params = sampler_->propose(repeated_);
  if (!params) return std::nullopt;
  const Digest key = space::key_of(*params);
  return Proposal{std::move(*params), key, std::move(cursor)};
}

}  // namespace winnow::search
