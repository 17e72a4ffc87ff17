#include "search/sampler.h"

#include <algorithm>

#include "base/number.h"
#include "search/sobol.h"
#include "space/grid.h"

namespace winnow::search {
namespace {

class GridSampler final : public Sampler {
 public:
  GridSampler(const space::Space& space, std::string_view cursor) : grid_(space, cursor) {}

  std::optional<space::Candidate> propose() override { return grid_.next(); }
  [[nodiscard]] std::string cursor() const override { return grid_.position(); }

 private:
  space::Grid grid_;
};

// This sampler's proposals are numbered, and its cursor is the last number.
class IndexedSampler : public Sampler {
 public:
  IndexedSampler(const space::Space& points, std::int64_t from_seed, std::string_view cursor)
      : space(points),
        seed(from_seed),
        next(std::max<std::int64_t>(parse_integer(cursor).value_or(0), 0)) {}

  [[nodiscard]] std::string cursor() const override { return std::to_string(next - 1); }

 protected:
  const space::Space& space;
  std::int64_t seed;
  std::int64_t next;
};

class ShuffledSampler final : public IndexedSampler {
 public:
  using IndexedSampler::IndexedSampler;

  std::optional<space::Candidate> propose() override {
    const auto size = space.size();
    if (size && next >= *size) return std::nullopt;
    if (size) return space.build(space.grid_counter().at(space::permuted(next++, *size, seed)));
    // No sweep gets to the end of a grid that is too large to count.
    space::Random random(seed, "@shuffle", next++);
    std::vector<double> shares(space.grid_counter().sparse_groups());
    for (double& share : shares) share = random.unit();
    return space.build(space.grid_counter().choose_boxes(shares), [&](std::size_t index) {
      const space::Domain& domain = space.parameters()[index].domain;
      const auto width = static_cast<std::uint64_t>(domain.size().value_or(1));
      return domain.at(static_cast<std::int64_t>(random.below(width)));
    });
  }
};

class RandomSampler final : public IndexedSampler {
 public:
  using IndexedSampler::IndexedSampler;

  std::optional<space::Candidate> propose() override { return space.sample(seed, next++); }
};

class SobolSampler final : public IndexedSampler {
 public:
  SobolSampler(const space::Space& points, std::int64_t from_seed, std::string_view cursor)
      : IndexedSampler(points, from_seed, cursor),
        dimensions_(number_dimensions(points)),
        sobol_(dimensions_.back(), from_seed) {}

  std::optional<space::Candidate> propose() override {
    const std::vector<double> shares = sobol_.point(next++);
    return space.build(space.grid_counter().choose_boxes(shares), [&](std::size_t index) {
      const space::Domain& domain = space.parameters()[index].domain;
      return domain.size() == 1 ? domain.at(0) : domain.quantile(shares[dimensions_[index]]);
    });
  }

 private:
  // The first dimensions are the most even, so constants get none.
  static std::vector<std::size_t> number_dimensions(const space::Space& points) {
    std::vector<std::size_t> numbers{points.grid_counter().sparse_groups()};
    for (const space::Parameter& parameter : points.parameters()) {
      numbers.push_back(numbers.back() + (parameter.domain.size() == 1 ? 0 : 1));
    }
    return numbers;
  }

  std::vector<std::size_t> dimensions_;  // Each parameter has its dimension; the total comes last.
  Sobol sobol_;
};

// The last points of a finite space could take any number of draws to hit, above all on a log
// scale. When the draws keep repeating, this sampler walks the grid for whatever is left.
class WithGridFallback final : public Sampler {
 public:
  WithGridFallback(std::unique_ptr<Sampler> draws, const space::Space& space,
                   std::string_view cursor, std::int64_t tried)
      : draws_(std::move(draws)), space_(space), tried_(tried) {
    if (cursor.starts_with(kFallbackPrefix))
      fallback_.emplace(space, cursor.substr(kFallbackPrefix.size()));
  }

  std::optional<space::Candidate> propose() override {
    if (fallback_) return fallback_->next();
    // After an edit or a discard, the draws may retrace all that earlier runs drew.
    if (repeats_ < kMostRepeats + (2 * tried_)) {
      ++draws_since_;
      return draws_->propose();
    }
    if (space_.continuous() != nullptr) return std::nullopt;  // Only a few values are ever drawn.
    return fallback_.emplace(space_).next();
  }

  void on_checked(bool repeated) override {
    // If the grid can take over, a repeat that took many excluded draws to find counts for more.
    const std::int64_t extra = space_.size() ? draws_since_ / kDrawsForARepeat : 0;
    repeats_ = repeated ? repeats_ + 1 + extra : 0;
    draws_since_ = 0;
    if (!repeated) ++tried_;
  }

  [[nodiscard]] std::string cursor() const override {
    return fallback_ ? std::string(kFallbackPrefix) + fallback_->position() : draws_->cursor();
  }

 private:
  static constexpr std::string_view kFallbackPrefix = "grid ";
  static constexpr std::int64_t kMostRepeats = 10'000;
  static constexpr std::int64_t kDrawsForARepeat = 100;

  std::unique_ptr<Sampler> draws_;
  const space::Space& space_;
  std::int64_t tried_;
  std::int64_t repeats_ = 0;
  std::int64_t draws_since_ = 0;
  std::optional<space::Grid> fallback_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const space::Space& space, const Settings& settings,
                                      const std::string& cursor, std::int64_t tried) {
  if (settings.shuffle) return std::make_unique<ShuffledSampler>(space, settings.seed, cursor);
  if (settings.method == Method::kGrid) return std::make_unique<GridSampler>(space, cursor);
  std::unique_ptr<Sampler> draws;
  if (settings.method == Method::kRandom) {
    draws = std::make_unique<RandomSampler>(space, settings.seed, cursor);
  } else {
    draws = std::make_unique<SobolSampler>(space, settings.seed, cursor);
  }
  return std::make_unique<WithGridFallback>(std::move(draws), space, cursor, tried);
}

}  // namespace winnow::search
