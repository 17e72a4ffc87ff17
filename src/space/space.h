// The parameters of a sweep, and the configurations they span.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.h"
#include "base/value.h"
#include "space/domain.h"

namespace winnow::space {

/// A value for each parameter, in file order.
using Configuration = Table;

/// A configuration's identity: its names and values, whatever their order, with 1 equal to 1.0.
Digest key_of(const Configuration& configuration);

struct Parameter {
  std::string name;
  Domain domain;
};

struct Space {
  std::vector<Parameter> parameters;

  [[nodiscard]] std::vector<std::string> names() const;
  /// The first parameter with a continuous range; null if the space is finite.
  [[nodiscard]] const Parameter* continuous() const;
  /// Nothing if it is infinite or beyond 2^63.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  [[nodiscard]] bool contains(const Configuration& configuration) const;
  /// Sample number `index`. Each value depends only on the seed, its own name and `index`, so
  /// adding or moving a parameter leaves the others as they were.
  [[nodiscard]] Configuration sample(std::int64_t seed, std::int64_t index) const;
  /// Point number `index` of a finite space, the last parameter changing fastest. Nothing past the
  /// end.
  [[nodiscard]] std::optional<Configuration> grid_point(std::int64_t index) const;
  /// Differs between any two spaces whose points, order or distribution differ.
  [[nodiscard]] std::string signature() const;
};

}  // namespace winnow::space
