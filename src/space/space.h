// A space holds the parameters of a sweep, and builds the configurations that they span. Every
// function that evaluates an expression throws InputError if it cannot be computed.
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

/// Returns a configuration's identity. The order of its names does not matter, and 1 equals 1.0.
Digest key_of(const Configuration& configuration);

/// A series of choices leads to this configuration, which a constraint may exclude.
struct Candidate {
  Configuration params;  // An excluded configuration may be incomplete.
  const Expression* excluded_by = nullptr;
};

class Space {
 public:
  /// A chooser gets the position of each parameter that needs a choice, and returns that choice.
  using Chooser = std::function<Value(std::size_t)>;

  /// All expressions must have been made with the parameters' names, in order. Constraints require
  /// at least one parameter.
  explicit Space(std::vector<Parameter> parameters = {},
                 const std::vector<Expression>& constraints = {});

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] std::vector<std::string> names() const;
  /// Returns the first parameter with infinitely many values, or null if the space is finite.
  [[nodiscard]] const Parameter* continuous() const;
  /// Returns an upper bound on the number of points, or nothing if it is infinite or beyond 2^63.
  [[nodiscard]] std::optional<std::int64_t> size() const { return counter_.size(); }
  [[nodiscard]] const GridCounter& grid_counter() const { return counter_; }

  [[nodiscard]] Candidate build(const Chooser& choose) const;
  /// Calls `choose` for each open digit.
  [[nodiscard]] Candidate build(const Digits& digits, const Chooser& choose = {}) const;
  /// Returns sample number `index`. Each value depends only on the seed, its own name and `index`,
  /// so adding or moving a parameter leaves the others as they were.
  [[nodiscard]] Candidate sample(std::int64_t seed, std::int64_t index) const;

  /// Returns the choices of a parameter that agree with `values` on it, or on its whole zip.
  [[nodiscard]] List choices_for(std::size_t index, const Table& values) const;
  [[nodiscard]] bool contains(const Configuration& configuration) const;

  /// Returns false only if it is certain that no point meets the condition.
  [[nodiscard]] bool may_meet(const Expression& condition) const;

  /// Returns the configuration's values of the parameters that are marked `grid`.
  [[nodiscard]] Table stratum_of(const Configuration& configuration) const;
  /// Returns up to `most` combinations of those values, in the grid's order. The conditions of
  /// `grid` parameters may name only each other and constants.
  [[nodiscard]] std::vector<Table> strata(std::size_t most) const;

  /// Returns the part of the space that has `values`. Each must be in its parameter's domain.
  [[nodiscard]] Space narrowed(const Table& values) const;
  /// Returns a small finite space for testing conditions on `names`. Parameters that are tied to
  /// those keep up to `most` values, and the others one. `whole` tells if no combination was lost.
  [[nodiscard]] Space reduced_to(std::span<const std::string> names, std::int64_t most,
                                 bool& whole) const;

  /// Returns text that differs whenever the points, their order or their distribution differ.
  [[nodiscard]] std::string signature() const;

 private:
  std::vector<Parameter> parameters_;
  GridCounter counter_;
};

}  // namespace winnow::space
