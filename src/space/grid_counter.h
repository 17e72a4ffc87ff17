// Where in a grid its points may be, as far as a bounded effort can tell. That gives their number,
// and lets a shuffled or random search skip what the constraints exclude.
//
// Parameters that are tied to each other form a group, and groups multiply. A group is covered by
// boxes, each of which fixes the choices of some parameters and leaves the rest open. Boxes are
// split one parameter at a time, until they hold only real points or would become too many.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "space/parameter.h"

namespace winnow::space {

/// For each parameter, an index into its domain.
using Digits = std::vector<std::int64_t>;

class GridCounter {
 public:
  static constexpr std::int64_t kOpen = -1;

  /// Throws InputError if an expression cannot be computed.
  explicit GridCounter(std::span<const Parameter> parameters);

  /// The places in all boxes. Nothing if they are infinite or beyond 2^63.
  [[nodiscard]] std::optional<std::int64_t> size() const { return size_; }
  /// Whether each of those is a point, and no two are the same.
  [[nodiscard]] bool is_exact() const { return exact_; }
  /// Where the size is 0: a constraint that is to blame.
  [[nodiscard]] const std::string& obstacle() const { return blocking_constraint_; }

  /// Needs 0 <= index < size().
  [[nodiscard]] Digits at(std::int64_t index) const;
  /// The choices to fix in groups where a free draw would nearly always be excluded. Each box comes
  /// as often as free draws would hit it.
  [[nodiscard]] Digits choose_boxes(std::span<const double> shares) const;
  /// How many shares `steer` takes, each from 0 to 1.
  [[nodiscard]] std::size_t sparse_groups() const { return sparse_.size(); }

  struct Group {
    std::vector<std::size_t> members;
    std::vector<Digits> boxes;          // a digit for each member that has been looked at
    std::vector<std::int64_t> totals;   // of their sizes
    std::vector<double> probabilities;  // totals too
  };

 private:
  void add_totals(std::span<const Parameter> parameters, Group& group);

  Digits widths_;  // 0 for an endless domain
  std::vector<Group> groups_;
  std::vector<std::size_t> sparse_;
  std::optional<std::int64_t> size_ = 1;
  bool exact_ = true;
  std::string blocking_constraint_;
};

}  // namespace winnow::space
