// The history holds what has been tried, as a model sees it. Past a limit, it forgets older results
// that are not among the best.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_set>
#include <vector>

#include "search/encoder.h"
#include "search/result.h"

namespace winnow::search {

struct Observation {
  Digest key;
  Coordinates point;
  bool in_space = true;  // This refers to the space as it is now.
  Result result;
  bool incompatible = false;            // See Encoder::is_incompatible.
  mutable bool far_from_front = false;  // It is never again ranked for the Pareto front.
};

/// A branch is the set of points that have one value on one axis.
struct Branch {
  std::size_t axis = 0;
  double level = 0;
};

class History {
 public:
  explicit History(const space::Space& space) : space_(space), encoder_(space) {}

  /// Replaces what was known of the same configuration. An incompatible one's result is ignored.
  void add(const space::Configuration& configuration, Result result);
  /// Marks a known configuration as running or stopped. Either way, it cannot be resumed.
  void change_kind(const Digest& key, Result::Kind kind);
  /// Keeps the configuration from being suggested again.
  void note_suggested(const space::Configuration& configuration);

  [[nodiscard]] const Encoder& encoder() const { return encoder_; }
  /// Returns the observations in the order in which they were first added.
  [[nodiscard]] const std::vector<Observation>& all() const { return all_; }
  [[nodiscard]] std::size_t count(Result::Kind kind) const {
    return counts_.at(static_cast<std::size_t>(kind));
  }
  [[nodiscard]] std::size_t finished() const;
  /// Returns the points of its curve, or none if others have curves of a higher kind.
  [[nodiscard]] std::span<const CurvePoint> curve_of(const Observation& observation) const;
  /// Returns how far that curve has come.
  [[nodiscard]] double step_of(const Observation& observation) const {
    return curve_of(observation).empty() ? 0 : observation.result.curve.last_step();
  }
  [[nodiscard]] bool has(const Coordinates& point) const {
    return points_.contains(hash_of(point));
  }

  /// Returns the observations that have a result. The first `best` are in order: by loss, or by
  /// Pareto front and then crowding distance. Of two pruned trials, the one that got further wins.
  /// A result that misses the requirement comes after those that meet it.
  [[nodiscard]] std::vector<const Observation*> ranked(
      std::size_t best, std::optional<Branch> branch = std::nullopt) const;
  /// Returns the latest pending observations.
  [[nodiscard]] std::vector<const Observation*> pending(std::size_t most) const;

 private:
  static std::uint64_t hash_of(const Coordinates& point);
  void drop_old_results();

  const space::Space& space_;
  Encoder encoder_;
  std::vector<Observation> all_;
  std::map<Digest, std::size_t> positions_;
  std::unordered_set<std::uint64_t> points_;
  std::array<std::size_t, 5> counts_{};
  LineKind kind_ = LineKind::kFallback;  // This is the highest of any curve.
};

}  // namespace winnow::search
