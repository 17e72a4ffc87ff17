// The `tpe` sampler fits one density to the good results and one to the rest, running trials
// included. Each is a mixture of the prior and a kernel for each result, which is a product over
// the axes. Of some draws from the first density, it suggests the one with the highest ratio of the
// two.
//
// A category, above all one with parameters of its own, does poorly until the others are tuned for
// it, and would be dropped for good after a bad start. So some suggestions are made within one
// branch, from its results alone.
#include <algorithm>
#include <numbers>
#include <span>

#include "search/model.h"

namespace winnow::search {
namespace {

constexpr std::size_t kFirstDraws = 10;
constexpr double kGoodShare = 0.12;
constexpr std::size_t kMostGood = 25;
constexpr std::size_t kMostOthers = 400;
constexpr std::size_t kMostPending = 200;
constexpr std::size_t kCandidates = 16;
constexpr std::size_t kMostDraws = 200;
constexpr double kBranchShare = 0.4;

using Observations = std::span<const Observation* const>;

// Returns a kernel's width along each axis: a deviation, or the chance of another category.
std::vector<double> choose_widths(const Encoder& encoder, Observations good, std::size_t total) {
  const auto dimensions = static_cast<double>(encoder.axes().size());
  const double shrinking = std::pow(static_cast<double>(good.size()), -1 / (dimensions + 4));
  std::vector<double> widths;
  for (const Axis& axis : encoder.axes()) {
    const auto levels = static_cast<double>(axis.levels.size());
    if (axis.is_category) {
      widths.push_back(std::min(0.5, levels / (levels + static_cast<double>(good.size()))));
      continue;
    }
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (const Observation* one : good) {
      const double position = one->point[widths.size()];
      if (std::isnan(position)) continue;
      count += 1;
      sum += position;
      squares += position * position;
    }
    const double spread =
        count < 2 ? 0.29 : std::sqrt(std::max(squares - (sum * sum / count), 0.0) / (count - 1));
    // This is Scott's rule, but never so narrow that the search stalls or sticks to one level.
    const double least =
        std::max({2 / (static_cast<double>(total) + 5), levels > 0 ? 0.4 / levels : 0, 0.003});
    widths.push_back(std::max(std::min(0.8 * spread * shrinking, 0.2), least));
  }
  return widths;
}

class Density {
 public:
  /// `weights` has one for each kernel. The prior gets their mean.
  Density(const Encoder& encoder, Observations centres, std::vector<double> weights,
          std::vector<double> widths)
      : encoder_(encoder),
        centres_(centres),
        weights_(std::move(weights)),
        widths_(std::move(widths)) {
    for (const double weight : weights_) total_ += weight;
    prior_ = weights_.empty() ? 1 : total_ / static_cast<double>(weights_.size());
    total_ += prior_;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      const Axis& axis = encoder.axes()[i];
      const double width = widths_[i];
      const auto levels = static_cast<double>(axis.levels.size());
      peaks_.push_back(axis.is_category ? std::log(((1 - width) * levels) + width)
                                        : -std::log(width * std::sqrt(2 * std::numbers::pi)));
      slopes_.push_back(axis.is_category ? peaks_.back() - std::log(width) : 0.5 / (width * width));
    }
  }

  Coordinates draw(space::Random& random) const {
    double left = random.unit() * total_;
    std::size_t kernel = 0;
    while (kernel < weights_.size() && (left -= weights_[kernel]) >= 0) ++kernel;
    if (kernel == weights_.size()) return encoder_.draw(random);
    Coordinates point = centres_[kernel]->point;
    for (std::size_t i = 0; i < point.size(); ++i) {
      const Axis& axis = encoder_.axes()[i];
      if (axis.is_category) {
        if (random.unit() < widths_[i]) point[i] = encoder_.draw(axis, random);
        continue;
      }
      const double centre = std::clamp(point[i], 0.0, 1.0);
      do {
        point[i] = centre + (widths_[i] * random.normal());
      } while (point[i] < 0 || point[i] > 1);
    }
    return point;
  }

  /// Returns the log density relative to the prior, which also covers any axis that a kernel lacks.
  [[nodiscard]] double log_at(const Coordinates& point) const {
    constexpr double kNegligible = 30;
    double highest = 0;
    double sum = prior_;
    for (std::size_t kernel = 0; kernel < centres_.size(); ++kernel) {
      const double exponent = log_kernel(centres_[kernel]->point, point);
      if (exponent > highest) sum *= std::exp(std::exchange(highest, exponent) - exponent);
      if (exponent > highest - kNegligible) sum += weights_[kernel] * std::exp(exponent - highest);
    }
    return highest + std::log(sum / total_);
  }

 private:
  [[nodiscard]] double log_kernel(const Coordinates& centre, const Coordinates& point) const {
    double exponent = 0;
    for (std::size_t i = 0; i < point.size(); ++i) {
      const double apart = (point[i] - centre[i]) * (point[i] - centre[i]);
      // Categories are at least 1 apart, and positions hardly ever are.
      if (!std::isnan(apart)) exponent += peaks_[i] - (slopes_[i] * std::min(apart, 1.0));
    }
    return exponent;
  }

  const Encoder& encoder_;
  Observations centres_;
  std::vector<double> weights_;
  std::vector<double> widths_;
  std::vector<double> peaks_;
  std::vector<double> slopes_;
  double prior_ = 0;
  double total_ = 0;
};

bool has_conditions(const History& history) {
  return std::ranges::any_of(history.encoder().axes(), &Axis::is_parent);
}

// Returns the less tried of two random branches.
std::optional<Branch> choose_branch(const History& history, space::Random& random) {
  const std::vector<Axis>& axes = history.encoder().axes();
  const bool conditional = has_conditions(history);
  std::vector<Branch> branches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (conditional ? !axes[i].is_parent : !axes[i].is_category) continue;
    for (const double level : axes[i].levels) branches.push_back({i, level});
  }
  if (branches.empty()) return std::nullopt;
  const auto tries = [&](Branch branch) {
    return std::ranges::count(history.all(), branch.level,
                              [&](const Observation& one) { return one.point[branch.axis]; });
  };
  return std::ranges::min(
      {branches[random.below(branches.size())], branches[random.below(branches.size())]}, {},
      tries);
}

std::vector<const Observation*> choose_others(const History& history, Observations rest,
                                              space::Random& random) {
  std::vector<const Observation*> others = history.pending(kMostPending);
  if (rest.size() <= kMostOthers) {
    others.insert(others.end(), rest.begin(), rest.end());
    return others;
  }
  for (std::size_t i = 0; i < kMostOthers; ++i) others.push_back(rest[random.below(rest.size())]);
  return others;
}

std::optional<Coordinates> suggest_in(const History& history, std::optional<Branch> branch,
                                      space::Random& random) {
  const auto ranking = history.ranked(kMostGood, branch);
  const auto wanted =
      static_cast<std::size_t>(std::ceil(kGoodShare * static_cast<double>(ranking.size())));
  std::size_t count = std::min(wanted, kMostGood);
  while (count > 0 && ranking[count - 1]->result.losses.empty()) --count;  // Failures are not good.
  if (count == 0) return std::nullopt;
  const Observations good = std::span(ranking).first(count);
  const std::vector<const Observation*> others =
      choose_others(history, std::span(ranking).subspan(count), random);

  std::vector<double> weights;
  const bool several = good[0]->result.losses.size() > 1;
  for (std::size_t rank = 0; rank < count; ++rank) {
    weights.push_back(several ? 1 : std::pow(static_cast<double>(count - rank), 2));
  }
  const Encoder& encoder = history.encoder();
  const std::vector<double> widths = choose_widths(encoder, good, ranking.size());
  const Density good_density(encoder, good, std::move(weights), widths);
  const Density other_density(encoder, others, std::vector<double>(others.size(), 1), widths);

  std::optional<Coordinates> best;
  double highest = 0;
  for (std::size_t drawn = 0, taken = 0; taken < kCandidates && drawn < kMostDraws; ++drawn) {
    Coordinates point = good_density.draw(random);
    if (branch) point[branch->axis] = branch->level;
    if (!encoder.snap(point, random) || history.has(point)) continue;
    ++taken;
    const double score = good_density.log_at(point) - other_density.log_at(point);
    if (best && score <= highest) continue;
    best = std::move(point);
    highest = score;
  }
  return best;
}

class TpeModel final : public Model {
 public:
  std::optional<Coordinates> suggest(const History& history, space::Random& random) override {
    if (history.finished() < 4 || history.all().size() < kFirstDraws) return std::nullopt;
    if (random.unit() < (has_conditions(history) ? kBranchShare : kBranchShare / 2)) {
      if (auto point = suggest_in_a_branch(history, random)) return point;
    }
    return suggest_in(history, std::nullopt, random);
  }
};

}  // namespace

std::optional<Coordinates> suggest_in_a_branch(const History& history, space::Random& random) {
  const auto branch = choose_branch(history, random);
  return branch ? suggest_in(history, branch, random) : std::nullopt;
}

std::unique_ptr<Model> make_tpe() {
  return std::make_unique<TpeModel>();
}

}  // namespace winnow::search
