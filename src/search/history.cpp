#include "search/history.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

namespace winnow::search {
namespace {

using Kind = Result::Kind;

constexpr std::size_t kMostKept = 20'000;
constexpr std::size_t kMostContenders = 256;  // Only so many stay candidates for the Pareto front.

// In Deb's order, the ends of a front come first, then those with the widest gaps around them.
void sort_by_crowding_distance(std::vector<std::size_t>& front, const std::vector<Losses>& losses) {
  std::map<std::size_t, double> room;
  for (std::size_t objective = 0; objective < losses[front[0]].size(); ++objective) {
    const auto loss = [&](std::size_t one) { return losses[one][objective] / 2; };
    std::ranges::stable_sort(front, {}, loss);
    const double width =
        std::max(loss(front.back()) - loss(front[0]), std::numeric_limits<double>::min());
    for (std::size_t i = 0; i < front.size(); ++i) {
      const bool is_end = i == 0 || i + 1 == front.size();
      room[front[i]] += is_end ? 1e3 : (loss(front[i + 1]) - loss(front[i - 1])) / width;
    }
  }
  std::ranges::stable_sort(front, std::greater(), [&](std::size_t one) { return room[one]; });
}

// Moves the results that can rank to the start, and returns how many they are.
std::size_t rank_by_fronts(std::vector<const Observation*>& finished, std::size_t best) {
  const auto others = std::ranges::stable_partition(finished, [](const Observation* one) {
    return one->result.can_rank() && !one->far_from_front;
  });
  const std::vector<const Observation*> scored(finished.begin(), others.begin());
  if (scored.empty()) return 0;
  std::vector<Losses> losses;
  losses.reserve(scored.size());
  for (const Observation* one : scored) losses.push_back(one->result.losses);
  std::vector<bool> placed(scored.size());
  auto next = finished.begin();
  for (std::vector<std::size_t>& front : pareto_fronts(losses, best)) {
    sort_by_crowding_distance(front, losses);
    for (const std::size_t one : front) {
      *next++ = scored[one];
      placed[one] = true;
    }
  }
  for (std::size_t one = 0; one < scored.size(); ++one) {
    if (!placed[one]) *next++ = scored[one];
  }
  for (std::size_t rank = kMostContenders; rank < scored.size(); ++rank)
    finished[rank]->far_from_front = true;
  return scored.size();
}

}  // namespace

std::uint64_t History::hash_of(const Coordinates& point) {
  std::uint64_t hash = 0;
  for (const double position : point) {
    // The cells are coarse enough that a draw and its rounded value have the same hash.
    const std::int64_t cell = std::isnan(position) ? INT64_MIN : std::llround(position * 1e8);
    hash = space::Random(hash ^ static_cast<std::uint64_t>(cell)).bits();
  }
  return hash;
}

void History::add(const space::Configuration& configuration, Result result) {
  const Digest key = space::key_of(configuration);
  const auto [entry, is_new] = positions_.try_emplace(key, all_.size());
  if (is_new) {
    Observation& added = all_.emplace_back(
        Observation{key, encoder_.encode(configuration), space_.contains(configuration), {}});
    ++counts_.at(static_cast<std::size_t>(added.result.kind));
    added.incompatible = !added.in_space && encoder_.is_incompatible(configuration, added.point);
    if (added.in_space) points_.insert(hash_of(added.point));
  }
  Observation& observation = all_[entry->second];
  if (!result.curve.points.empty()) kind_ = std::max(kind_, result.curve.kind);
  if (result.kind == Kind::kPruned && result.curve.points.empty() && result.step > 0)
    result.curve = {{{result.step, result.losses}}, kind_};
  --counts_.at(static_cast<std::size_t>(observation.result.kind));
  observation.result = observation.incompatible ? Result{Kind::kUnknown} : std::move(result);
  ++counts_.at(static_cast<std::size_t>(observation.result.kind));
  if (all_.size() > kMostKept && count(Kind::kPending) < kMostKept / 4) drop_old_results();
}

void History::note_suggested(const space::Configuration& configuration) {
  if (!positions_.contains(space::key_of(configuration))) add(configuration, {Kind::kUnknown});
}

void History::drop_old_results() {
  constexpr std::size_t kBestKept = 1000;
  auto ranking = ranked(kBestKept);
  ranking.resize(std::min(kBestKept, ranking.size()));
  const std::set<const Observation*> best(ranking.begin(), ranking.end());
  std::vector<Observation> kept;
  positions_.clear();
  points_.clear();
  counts_ = {};
  for (std::size_t i = 0; i < all_.size(); ++i) {
    if (i < all_.size() / 2 && all_[i].result.kind != Kind::kPending && !best.contains(&all_[i]))
      continue;
    positions_.emplace(all_[i].key, kept.size());
    if (all_[i].in_space) points_.insert(hash_of(all_[i].point));
    ++counts_.at(static_cast<std::size_t>(all_[i].result.kind));
    kept.push_back(std::move(all_[i]));
  }
  all_ = std::move(kept);
}

std::size_t History::finished() const {
  return count(Kind::kCompleted) + count(Kind::kPruned) + count(Kind::kFailed);
}

void History::change_kind(const Digest& key, Result::Kind kind) {
  Result& result = all_[positions_.at(key)].result;
  --counts_.at(static_cast<std::size_t>(result.kind));
  ++counts_.at(static_cast<std::size_t>(kind));
  result.kind = kind;
  result.step = result.curve.last_step();
  result.paused.clear();
}

std::span<const CurvePoint> History::curve_of(const Observation& observation) const {
  const LearningCurve& curve = observation.result.curve;
  if (curve.kind != kind_) return {};
  return curve.points;
}

std::vector<const Observation*> History::ranked(std::size_t best,
                                                std::optional<Branch> branch) const {
  std::vector<const Observation*> order;
  order.reserve(all_.size());
  bool several = false;
  for (const Observation& one : all_) {
    if (one.result.is_finished() && (!branch || one.point[branch->axis] == branch->level))
      order.push_back(&one);
    several = several || one.result.losses.size() > 1;
  }
  const auto sort_key = [](const Observation* one) {
    const Result& result = one->result;
    double excess = 0;
    for (const double part : result.excesses) excess += part > 0 ? part : 0;
    return std::tuple(result.kind, !result.meets_requirement, excess, -result.step,
                      result.losses.empty() ? 0 : result.losses[0], one);
  };
  const auto sort_from = [&](std::size_t start) {
    const auto at = [&](std::size_t place) {
      return order.begin() + static_cast<std::ptrdiff_t>(std::min(place, order.size()));
    };
    if (start < best) std::ranges::partial_sort(at(start), at(best), order.end(), {}, sort_key);
  };
  sort_from(several ? rank_by_fronts(order, best) : 0);
  return order;
}

std::vector<const Observation*> History::pending(std::size_t most) const {
  std::vector<const Observation*> latest;
  most = std::min(most, count(Kind::kPending));
  for (auto one = all_.rbegin(); latest.size() < most; ++one) {
    if (one->result.kind == Kind::kPending) latest.push_back(&*one);
  }
  return latest;
}

}  // namespace winnow::search
