// What has been tried, as a model sees it. Past a limit, it forgets the older of the worse results.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_set>
#include <vector>

#include "search/encoder.h"
#include "search/result.h"

namespace winnow::search {

struct Observation {
  Digest key;
  Coordinates point;
  bool in_space = true;  // the space as it is now
  Result result;
  bool incompatible = false;            // see Encoder::is_foreign
  mutable bool far_from_front = false;  // it is too far from the Pareto front to be ranked again
};

/// The points that have one value on one axis.
struct Branch {
  std::size_t axis = 0;
  double level = 0;
};

class History {
 public:
  explicit History(const space::Space& space) : space_(space), encoder_(space) {}

  /// Replaces what was known of the same configuration. Foreign results count only until there are
  /// a few others.
  void add(const space::Configuration& configuration, Result result);
  /// So that it is not suggested again.
  void note_suggested(const space::Configuration& configuration);

  [[nodiscard]] const Encoder& encoder() const { return encoder_; }
  /// In the order in which they were first added.
  [[nodiscard]] const std::vector<Observation>& all() const { return all_; }
  [[nodiscard]] std::size_t count(Result::Kind kind) const {
    return counts_.at(static_cast<std::size_t>(kind));
  }
  [[nodiscard]] std::size_t finished() const;
  [[nodiscard]] bool has(const Coordinates& point) const {
    return points_.contains(hash_of(point));
  }

  /// Those that have a result. The first `best` are the best, in order: by loss, or by Pareto front
  /// and then the most spread out; a trial that got further before it was pruned beats another.
  [[nodiscard]] std::vector<const Observation*> ranked(
      std::size_t best, std::optional<Branch> branch = std::nullopt) const;
  /// The latest.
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
};

}  // namespace winnow::search
