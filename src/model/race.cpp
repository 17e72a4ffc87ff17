#include "model/race.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace winnow {
namespace {

using Verdict = Standing::Verdict;

constexpr std::size_t kFewestSeeds = 3;
// The chance of a false claim is split between the last comparison and all those before it.
constexpr double kRiskAtTheEnd = 0.03;
constexpr double kRiskOnTheWay = 0.015;

Interval interval_of(double mean, double variance, double count, double freedom, double tail) {
  const double factor = boost::math::quantile(boost::math::students_t(freedom), 1 - tail);
  const double margin = factor * std::sqrt(variance / count);
  return {mean, mean - margin, mean + margin};
}

double variance_of(const Spread& spread) {
  return std::pow(spread.deviation.value_or(0), 2);
}

// Runs a race as far as its results go.
class Course {
 public:
  explicit Course(const Race& race)
      : race_(race), repeats_(static_cast<std::size_t>(race.repeats)) {
    for (std::size_t i = 0; i < race.entrants.size(); ++i) running_.push_back(i);
    for (std::size_t seeds = std::min(kFewestSeeds, repeats_); seeds <= repeats_; ++seeds) {
      if (!await(seeds)) return;
      seeds_ = seeds;
      drop(Verdict::kFailed, [&](std::size_t one) { return has_failed(one); });
      drop(Verdict::kMisses, [&](std::size_t one) { return misses(one); });
      if (running_.empty()) return;
      std::ranges::stable_sort(running_, {}, [&](std::size_t one) { return mean_of(one); });
      const std::size_t leader = running_[0];
      drop(Verdict::kBehind,
           [&](std::size_t one) { return one != leader && lead(leader, one, seeds).low > 0; });
      if (running_.size() == 1 && !dropped_.empty()) return;
    }
  }

  [[nodiscard]] std::vector<Standing> standings() const {
    std::vector<Standing> all;
    for (const std::size_t one : running_)
      all.push_back({one, all.empty() ? Verdict::kLeads : Verdict::kLevel,
                     static_cast<std::int64_t>(seeds_)});
    all.insert(all.end(), dropped_.begin(), dropped_.end());
    for (Standing& standing : all) {
      if (standing.verdict == Verdict::kFailed) continue;
      const auto seeds = static_cast<std::size_t>(standing.seeds);
      const auto count = static_cast<double>(seeds);
      const Spread spread = spread_of(losses_of(standing.entrant, seeds));
      standing.loss = interval_of(spread.mean, variance_of(spread), count, count - 1, 0.025);
      if (!running_.empty() && standing.verdict != Verdict::kLeads)
        standing.behind = lead(running_[0], standing.entrant, seeds);
    }
    std::ranges::stable_sort(all, {}, [](const Standing& one) {
      return std::pair(one.verdict, one.loss ? one.loss->mean : 0);
    });
    return all;
  }

  std::vector<PendingRepeat> awaited;

 private:
  bool await(std::size_t seeds) {
    for (std::size_t seed = 0; seed < seeds; ++seed) {
      for (const std::size_t one : running_) {
        const Entrant& entrant = race_.entrants[one];
        if (seed >= entrant.losses.size() || !entrant.losses[seed])
          awaited.push_back({entrant.config, kFirstFreshRepeat + static_cast<std::int64_t>(seed)});
      }
    }
    return awaited.empty();
  }

  template <class Test>
  void drop(Verdict verdict, Test is_out) {
    const auto out = std::ranges::stable_partition(running_, std::not_fn(is_out));
    for (const std::size_t one : out)
      dropped_.push_back({one, verdict, static_cast<std::int64_t>(seeds_)});
    running_.erase(out.begin(), out.end());
  }

  // Returns fewer if it has had fewer.
  [[nodiscard]] std::vector<double> losses_of(std::size_t entrant, std::size_t seeds) const {
    std::vector<double> losses;
    for (const std::optional<double>& loss : race_.entrants[entrant].losses) {
      if (!loss || !std::isfinite(*loss) || losses.size() == seeds) break;
      losses.push_back(*loss);
    }
    return losses;
  }

  [[nodiscard]] bool has_failed(std::size_t one) const {
    return losses_of(one, seeds_).size() < seeds_;
  }
  [[nodiscard]] bool misses(std::size_t one) const {
    const Entrant& entrant = race_.entrants[one];
    return race_.meets_requirement &&
           !race_.meets_requirement(entrant.params, std::span(entrant.results).first(seeds_));
  }
  [[nodiscard]] double mean_of(std::size_t one) const {
    return spread_of(losses_of(one, seeds_)).mean;
  }

  [[nodiscard]] Spread differences(std::size_t from, std::size_t to, std::size_t seeds) const {
    std::vector<double> values = losses_of(to, seeds);
    std::ranges::transform(values, losses_of(from, seeds), values.begin(), std::minus());
    return spread_of(std::move(values));
  }

  // A few seeds say little of one pair's variance, so that of all pairs counts if it is higher.
  [[nodiscard]] Interval lead(std::size_t leader, std::size_t other, std::size_t seeds) const {
    std::vector<std::size_t> peers;
    for (std::size_t one = 0; one < race_.entrants.size(); ++one) {
      if (losses_of(one, seeds).size() == seeds) peers.push_back(one);
    }
    double sum = 0;
    for (const std::size_t from : peers) {
      for (const std::size_t to : peers) sum += variance_of(differences(from, to, seeds));
    }
    const auto others = static_cast<double>(peers.size() - 1);
    const auto count = static_cast<double>(seeds);
    const Spread own = differences(leader, other, seeds);
    const double risk = seeds == repeats_
                            ? kRiskAtTheEnd
                            : kRiskOnTheWay / static_cast<double>(repeats_ - kFewestSeeds);
    return interval_of(own.mean, std::max(variance_of(own), sum / (others * (others + 1))), count,
                       others * (count - 1), risk / static_cast<double>(race_.entrants.size()));
  }

  const Race& race_;
  std::size_t repeats_;
  std::size_t seeds_ = 0;  // Those that are still running have had so many.
  std::vector<std::size_t> running_;
  std::vector<Standing> dropped_;
};

}  // namespace

std::vector<PendingRepeat> Race::awaited() const {
  return Course(*this).awaited;
}

std::vector<Standing> Race::standings() const {
  return Course(*this).standings();
}

bool Race::ignores_seeds() const {
  return std::ranges::all_of(entrants, [](const Entrant& entrant) {
    return std::ranges::all_of(entrant.losses,
                               [&](auto loss) { return !loss || loss == entrant.losses[0]; });
  });
}

}  // namespace winnow
