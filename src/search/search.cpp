#include "search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace winnow::search {

Search::Search(const space::Space& space, const Settings& settings, std::int64_t budget_used,
               const std::string& cursor)
    : sampler_(make_sampler(space, settings, cursor, budget_used)),
      first_(settings.first.rbegin(), settings.first.rend()),
      start_(cursor),
      max_rejected_(settings.max_rejected),
      remaining_(std::max<std::int64_t>(settings.budget - budget_used, 0)) {
  if (space.size() == 0) {
    give_up("no point passes the constraints; see " + quote(space.census().obstacle()));
  }
}

std::optional<Proposal> Search::next(const WasTried& was_tried) {
  constexpr int kSlice = 2048;  // about a millisecond
  constexpr int kLookUp = 8;
  for (int effort = 0; effort < kSlice && remaining_ > 0; ++effort) {
    if (!unchecked_) propose();
    if (!unchecked_) continue;
    const bool repeated = was_tried(unchecked_->key);
    if (is_from_sampler_) sampler_->note(repeated);
    auto proposal = std::exchange(unchecked_, std::nullopt);
    effort += kLookUp;
    if (repeated) continue;
    --remaining_;
    return proposal;
  }
  return std::nullopt;
}

void Search::propose() {
  is_from_sampler_ = first_.empty();
  if (!first_.empty()) {
    unchecked_ = {first_.back(), space::key_of(first_.back()), start_};
    first_.pop_back();
    return;
  }
  std::optional<space::Built> built;
  try {
    built = sampler_->propose();
  } catch (const InputError& error) {
    give_up(error.what());
    return;
  }
  if (!built) {
    remaining_ = 0;
    used_up_ = true;
  } else if (built->excluded_by == nullptr) {
    excluded_ = 0;
    const Digest key = space::key_of(built->params);
    unchecked_ = {std::move(built->params), key, sampler_->cursor()};
  } else if (++excluded_ >= max_rejected_) {
    give_up(
        fmt::format("the constraints excluded {} in a row, the last by {}; loosen them, or raise "
                    "search.max_rejected",
                    count_of(excluded_, "point"), quote(built->excluded_by->text())));
  }
}

void Search::give_up(std::string problem) {
  problem_ = std::move(problem);
  remaining_ = 0;
}

std::optional<space::Configuration> fill_in(const space::Space& space, const Settings& settings,
                                            const Table& values) {
  constexpr int kMostTries = 100'000;
  const space::Space part = space.narrowed(values);
  if (part.size() == 0) return std::nullopt;
  // Seeded by the values, so that two entries do not share all the rest.
  const auto seed = settings.seed ^ static_cast<std::int64_t>(space::key_of(values).low);
  const auto sampler =
      make_sampler(part,
                   {.method = settings.method == Method::kGrid ? Method::kGrid : Method::kRandom,
                    .seed = seed,
                    .shuffle = settings.shuffle},
                   "", 0);
  for (int tries = 0; tries < kMostTries; ++tries) {
    auto built = sampler->propose();
    if (!built) break;
    const auto agrees = [&](const auto& entry) {
      const Value* value = find(built->params, entry.first);
      return value != nullptr && canonical(*value) == canonical(entry.second);
    };
    if (built->excluded_by == nullptr && std::ranges::all_of(values, agrees)) return built->params;
  }
  return std::nullopt;
}

}  // namespace winnow::search
