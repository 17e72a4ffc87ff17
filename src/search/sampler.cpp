#include "search/sampler.h"

#include <algorithm>
#include <utility>

#include "base/number.h"

namespace winnow::search {
namespace {

std::int64_t position(std::string_view cursor) {
  return std::max<std::int64_t>(parse_integer(cursor).value_or(0), 0);
}

class GridSampler final : public Sampler {
 public:
  GridSampler(const space::Space& space, std::string_view cursor)
      : space_(space), next_(position(cursor)) {}

  std::optional<space::Configuration> propose(bool /*repeated*/) override {
    auto point = space_.grid_point(next_);
    if (point) ++next_;
    return point;
  }

  [[nodiscard]] std::string cursor() const override { return std::to_string(next_); }

 private:
  const space::Space& space_;
  std::int64_t next_;
};

// The last points of a finite space could take any number of draws to hit, above all on a log
// scale. When the draws keep repeating, it walks the grid for whatever is left.
class RandomSampler final : public Sampler {
 public:
  RandomSampler(const space::Space& space, std::int64_t seed, std::string_view cursor,
                std::int64_t tried)
      : space_(space), seed_(seed), next_(position(cursor)), tried_(tried) {
    if (cursor.starts_with(kWalking)) leftovers_.emplace(space, cursor.substr(kWalking.size()));
  }

  std::optional<space::Configuration> propose(bool repeated) override {
    if (leftovers_) return leftovers_->propose(repeated);
    if (!repeated && std::exchange(proposed_, true)) ++tried_;
    repeats_ = repeated ? repeats_ + 1 : 0;
    // After an edit or a discard, the draws may retrace all that earlier runs drew.
    if (repeats_ < kMostRepeats + (2 * tried_)) return space_.sample(seed_, next_++);
    if (space_.continuous() != nullptr) return std::nullopt;  // a range of only a few floats
    return leftovers_.emplace(space_, "").propose(repeated);
  }

  [[nodiscard]] std::string cursor() const override {
    return leftovers_ ? std::string(kWalking) + leftovers_->cursor() : std::to_string(next_);
  }

 private:
  static constexpr std::string_view kWalking = "grid ";
  static constexpr std::int64_t kMostRepeats = 10'000;

  const space::Space& space_;
  std::int64_t seed_;
  std::int64_t next_;
  std::int64_t tried_;
  std::int64_t repeats_ = 0;
  bool proposed_ = false;
  std::optional<GridSampler> leftovers_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(Method method, const space::Space& space, std::int64_t seed,
                                      const std::string& cursor, std::int64_t tried) {
  if (method == Method::kGrid) return std::make_unique<GridSampler>(space, cursor);
  return std::make_unique<RandomSampler>(space, seed, cursor, tried);
}

}  // namespace winnow::search
