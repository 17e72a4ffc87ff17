// The parameters of a sweep, and the configurations they span.
//
// Whatever computes an expression throws InputError if that cannot be done.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.h"
#include "space/grid_counter.h"
#include "space/parameter.h"

namespace winnow::space {

/// A configuration's identity: its names and values, whatever their order, with 1 equal to 1.0.
Digest key_of(const Configuration& configuration);

/// What a series of choices leads to.
struct Built {
  Configuration params;  // only the start, if it is excluded
  const Expression* excluded_by = nullptr;
};

class Space {
 public:
  /// Asked for the choice of each parameter at which one matters, by its position.
  using Chooser = std::function<Value(std::size_t)>;

  /// Expressions must have been made from the parameters' names, in order. Constraints need at
  /// least one parameter.
  explicit Space(std::vector<Parameter> parameters = {},
                 const std::vector<Expression>& constraints = {});

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] std::vector<std::string> names() const;
  /// The first parameter with no end to its values; null if the space is finite.
  [[nodiscard]] const Parameter* continuous() const;
  /// At least the number of points. Nothing if it is infinite or beyond 2^63.
  [[nodiscard]] std::optional<std::int64_t> size() const { return counter_.size(); }
  [[nodiscard]] const GridCounter& census() const { return counter_; }

  [[nodiscard]] Built build(const Chooser& choose) const;
  /// An open digit is left to `choose`.
  [[nodiscard]] Built build(const Digits& digits, const Chooser& choose = {}) const;
  /// Sample number `index`. Each value depends only on the seed, its own name and `index`, so
  /// adding or moving a parameter leaves the others as they were.
  [[nodiscard]] Built sample(std::int64_t seed, std::int64_t index) const;

  /// The choices at this parameter that agree with what `values` has of it, or of its zip.
  [[nodiscard]] List choices_for(std::size_t index, const Table& values) const;
  [[nodiscard]] bool contains(const Configuration& configuration) const;

  /// False if it is certain that no point meets the condition.
  [[nodiscard]] bool may_meet(const Expression& condition) const;

  /// What a configuration has of the parameters that are marked `grid`.
  [[nodiscard]] Table stratum_of(const Configuration& configuration) const;
  /// Each combination of those, in the grid's order, but no more than `most`. Their conditions may
  /// name only each other and constants.
  [[nodiscard]] std::vector<Table> strata(std::size_t most) const;

  /// The part in which choices agree with `values`. Each must be a value of its parameter.
  [[nodiscard]] Space narrowed(const Table& values) const;
  /// A finite space to try conditions on these names with: whatever is not tied to them has one
  /// value, and the rest `most` at most. `whole` says whether that left out no combination.
  [[nodiscard]] Space outline(std::span<const std::string> names, std::int64_t most,
                              bool& whole) const;

  /// Differs between any two spaces whose points, order or distribution differ.
  [[nodiscard]] std::string signature() const;

 private:
  std::vector<Parameter> parameters_;
  GridCounter counter_;
};

}  // namespace winnow::space
