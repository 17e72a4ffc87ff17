// These are the settings of a sweep file's [search] table.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "base/names.h"
#include "base/units.h"
#include "space/space.h"

namespace winnow::search {

enum class Method : std::uint8_t { kGrid, kRandom, kSobol, kTpe, kGp };

/// This is the budget of a search that only its time limit, or the end of its grid, ends.
inline constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();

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

  [[nodiscard]] bool is_adaptive() const { return method == Method::kTpe || method == Method::kGp; }
};

}  // namespace winnow::search

template <>
inline constexpr auto winnow::kNames<winnow::search::Method> =
    std::to_array<std::string_view>({"grid", "random", "sobol", "tpe", "gp"});
