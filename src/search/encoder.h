// The encoder converts configurations to and from rows of numbers, which is how models see them.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "space/space.h"

namespace winnow::search {

/// Coordinates hold, for each axis, a position from 0 to 1, a category's index, or NaN if absent.
using Coordinates = std::vector<double>;

/// An axis is a parameter that has more than one choice.
struct Axis {
  std::size_t parameter = 0;
  bool is_category = false;
  bool is_continuous = false;
  bool is_parent = false;  // Another parameter's condition names this one.
  /// These are the positions of its values, ascending. They are left out if there are very many.
  std::vector<double> levels;
  List values;  // Each level has this value.
  double low = 0;
  double high = 1;

  [[nodiscard]] std::size_t nearest(double position) const;
};

/// A range lies along its own scale, be that linear, logarithmic or normal. A list of numbers is
/// sorted and evenly spaced. Any other list is of categories.
class Encoder {
 public:
  /// `space` must outlive it.
  explicit Encoder(const space::Space& space);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::string& name_of(std::size_t axis) const {
    return space_.parameters()[axes_[axis].parameter].name;
  }
  /// Also accepts a configuration of an earlier space. A position may then lie past the ends, and a
  /// category that is gone is -1.
  [[nodiscard]] Coordinates encode(const space::Configuration& configuration) const;
  /// Returns whether more than a range or a constraint has changed since the configuration was in
  /// the space: a category is gone, a constant or a derived value differs, or a parameter has come
  /// or gone. Its result then says nothing about today's space.
  [[nodiscard]] bool is_incompatible(const space::Configuration& configuration,
                                     const Coordinates& point) const;
  /// Requires a point that `snap` has accepted.
  [[nodiscard]] space::Configuration decode(const Coordinates& point) const;
  /// The position must lie between the axis's ends.
  [[nodiscard]] Value choice_at(const Axis& axis, double position) const;

  /// Draws a value for every axis, with the distribution of a random search.
  [[nodiscard]] Coordinates draw(space::Random& random) const;
  [[nodiscard]] double draw(const Axis& axis, space::Random& random) const;
  /// Moves each position to the nearest value. Absent parameters become NaN, and present ones that
  /// are NaN are drawn. Returns false if a constraint excludes the point.
  bool snap(Coordinates& point, space::Random& random) const;

 private:
  [[nodiscard]] double position_of(const Axis& axis, const Value& value) const;

  const space::Space& space_;
  std::vector<Axis> axes_;
  std::vector<std::optional<std::size_t>> axis_of_;  // This is indexed by parameter.
  std::vector<bool> tied_;  // A condition or a constraint involves these parameters.
};

}  // namespace winnow::search
