// Configurations as rows of numbers, which is how models see them.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "space/space.h"

namespace winnow::search {

/// For each axis: a position from 0 to 1, or a category's index. NaN where it is absent.
using Coordinates = std::vector<double>;

/// A parameter at which there is something to choose.
struct Axis {
  std::size_t parameter = 0;
  bool is_category = false;
  bool is_continuous = false;
  bool is_parent = false;  // another parameter's condition names it
  /// The positions of its values, ascending. Empty if it has very many.
  std::vector<double> levels;
  List values;  // at those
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
  /// Also for a configuration of an earlier space. A position may then lie past the ends, and a
  /// category that is gone is -1.
  [[nodiscard]] Coordinates encode(const space::Configuration& configuration) const;
  /// Whether more than a range or a constraint has moved since it was in the space: a category is
  /// gone, a constant or a derived value is another, or a parameter has come or gone. Its result
  /// then says nothing of today's.
  [[nodiscard]] bool is_incompatible(const space::Configuration& configuration,
                                     const Coordinates& point) const;
  /// Needs a point that `settle` has accepted.
  [[nodiscard]] space::Configuration decode(const Coordinates& point) const;

  /// A value for every axis, as often as a random search would have it.
  [[nodiscard]] Coordinates draw(space::Random& random) const;
  [[nodiscard]] double draw(const Axis& axis, space::Random& random) const;
  /// Moves each position to the nearest value, and makes those NaN that are absent. One that is NaN
  /// but present is drawn. False if a constraint excludes the point.
  bool snap(Coordinates& point, space::Random& random) const;

 private:
  [[nodiscard]] double position_of(const Axis& axis, const Value& value) const;
  [[nodiscard]] Value choice_at(const Axis& axis, double position) const;

  const space::Space& space_;
  std::vector<Axis> axes_;
  std::vector<std::optional<std::size_t>> axis_of_;  // by parameter
  std::vector<bool> tied_;                           // to a condition or a constraint; by parameter
};

}  // namespace winnow::search
