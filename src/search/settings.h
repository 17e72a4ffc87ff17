// These are the settings of a sweep file's [search] table.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "base/units.h"
#include "model/race.h"
#include "space/requirement.h"
#include "space/space.h"

namespace winnow::search {

enum class Method : std::uint8_t { kGrid, kRandom, kSobol, kTpe, kGp };

/// This is the budget of a search that only its time limit, or the end of its grid, ends.
inline constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();

/// A result of another sweep guides the search, and never ranks.
struct EarlierResult {
  space::Configuration params;
  double loss = 0;
};
using EarlierSweep = std::vector<EarlierResult>;

struct Settings {
  Method method = Method::kGrid;
  std::int64_t seed = 0;
  /// This many configurations are tried over the sweep's life. It never exceeds the space's size.
  std::int64_t budget = 0;
  /// This limits the running time over the sweep's life.
  std::optional<Seconds> time{};
  bool shuffle = false;
  std::int64_t max_rejected = 10'000'000;
  std::vector<space::Configuration> first{};
  std::int64_t repeats = 1;
  bool automatic = false;  // winnow chose the method, and may change it as results come in.
  /// With early stopping, this limits the steps over the sweep's life, in full trainings' worth.
  std::optional<double> trainings{};
  /// It runs first. It may lie outside the space, and lack any of the parameters.
  std::optional<space::Configuration> baseline{};
  bool baseline_is_extra = false;       // It is on top of the budget, unless that covers the space.
  std::vector<EarlierSweep> earlier{};  // Whoever runs the sweep reads these from `learn_from`.
  std::optional<space::Requirement> requirement{};
  std::optional<RaceSettings> confirm{};

  /// Counts the configurations to try, the baseline included.
  [[nodiscard]] std::int64_t configs() const {
    return budget + (baseline_is_extra && budget != kEndless ? 1 : 0);
  }
  [[nodiscard]] bool is_baseline(const Digest& key) const {
    return baseline && space::key_of(*baseline) == key;
  }
  [[nodiscard]] bool is_adaptive() const { return method == Method::kTpe || method == Method::kGp; }
};

}  // namespace winnow::search

template <>
inline constexpr auto winnow::kNames<winnow::search::Method> =
    std::to_array<std::string_view>({"grid", "random", "sobol", "tpe", "gp"});
