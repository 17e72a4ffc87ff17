// The counter finds, with bounded effort, which points of a grid can pass the constraints. That
// gives their number, and lets a shuffled or random search skip what is excluded.
//
// Parameters that depend on each other form a group, and the sizes of groups multiply. A group is
// covered by boxes, each of which fixes some parameters and leaves the rest open. Boxes are split
// one parameter at a time, until they hold only valid points or would become too many.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "space/parameter.h"

namespace winnow::space {

/// Digits hold an index into the domain of each parameter.
using Digits = std::vector<std::int64_t>;

class GridCounter {
 public:
  static constexpr std::int64_t kOpen = -1;

  /// Throws InputError if an expression cannot be computed.
  explicit GridCounter(std::span<const Parameter> parameters);

  /// Returns the number of points in all boxes, or nothing if that is infinite or beyond 2^63.
  [[nodiscard]] std::optional<std::int64_t> size() const { return size_; }
  /// Returns whether all of those points are valid and distinct.
  [[nodiscard]] bool is_exact() const { return exact_; }
  /// If the size is 0, this returns the text of a constraint that causes that.
  [[nodiscard]] const std::string& blocking_constraint() const { return blocking_constraint_; }

  /// Requires 0 <= index < size().
  [[nodiscard]] Digits at(std::int64_t index) const;
  /// Picks a box in each sparse group, where a free draw would nearly always be excluded, and
  /// returns the digits that those boxes fix. A box is picked as often as free draws would hit it.
  [[nodiscard]] Digits choose_boxes(std::span<const double> shares) const;
  /// `choose_boxes` takes this many shares, each from 0 to 1.
  [[nodiscard]] std::size_t sparse_groups() const { return sparse_.size(); }

  struct Group {
    std::vector<std::size_t> members;
    std::vector<Digits> boxes;          // Each has a digit for every member split so far.
    std::vector<std::int64_t> totals;   // These are the boxes' cumulative sizes.
    std::vector<double> probabilities;  // These are cumulative too.
  };

 private:
  void add_totals(std::span<const Parameter> parameters, Group& group);

  Digits widths_;  // An infinite domain has the width 0.
  std::vector<Group> groups_;
  std::vector<std::size_t> sparse_;
  std::optional<std::int64_t> size_ = 1;
  bool exact_ = true;
  std::string blocking_constraint_;
};

}  // namespace winnow::space
