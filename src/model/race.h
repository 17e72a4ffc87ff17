// A race compares a few configurations on fresh seeds, which are the same for all of them.
//
// From the third seed on, one that is clearly behind the leader gets no more, nor does one whose
// means miss the requirement. Of all the claims that a race makes between configurations that are
// in truth equal, one in twenty races has any.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "model/repeats.h"

namespace winnow {

/// A race's trials have the repeats from this one on, which no search reaches.
inline constexpr std::int64_t kFirstFreshRepeat = 10'001;

struct RaceSettings {
  static constexpr std::int64_t kMostTop = 20;
  static constexpr std::int64_t kMostRepeats = 100;

  std::int64_t top = 3;  // So many of the best enter, beside the baseline.
  std::int64_t repeats = 5;
};

struct Entrant {
  ConfigId config;
  Table params{};
  /// Each seed has a loss once its trial has ended, which is infinite unless that completed.
  std::vector<std::optional<double>> losses{};
  std::vector<TrialId> trials{};       // Each seed has one here, which is 0 until it is made.
  std::vector<TrialResult> results{};  // Each seed has one here, for the requirement.
};

struct Interval {
  double mean = 0;
  double low = 0;
  double high = 0;
};

struct Standing {
  enum class Verdict : std::uint8_t { kLeads, kLevel, kBehind, kMisses, kFailed };

  std::size_t entrant = 0;
  Verdict verdict = Verdict::kLevel;
  std::int64_t seeds = 0;
  std::optional<Interval> loss{};    // This is its 95% interval. One that has failed has none.
  std::optional<Interval> behind{};  // The leader is this much better, on the seeds that both had.
};

struct Race {
  std::vector<Entrant> entrants;
  std::int64_t repeats = 0;
  /// Tells whether these results meet the requirement. It is empty if there is none.
  std::function<bool(const Table& params, std::span<const TrialResult>)> meets_requirement{};

  /// Returns the trials that must end before it can go on. It is over once there are none.
  [[nodiscard]] std::vector<PendingRepeat> awaited() const;
  /// Returns the leader first, and the others by their means. The race must be over.
  [[nodiscard]] std::vector<Standing> standings() const;
  /// Returns whether all seeds gave each entrant the same loss, and so cannot have been used.
  [[nodiscard]] bool ignores_seeds() const;
};

}  // namespace winnow

template <>
inline constexpr auto winnow::kNames<winnow::Standing::Verdict> =
    std::to_array<std::string_view>({"leads", "level", "behind", "misses", "failed"});
