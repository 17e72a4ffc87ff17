// A grid walks a finite space, with the last parameter changing fastest. When a constraint excludes
// a prefix of choices, all points with that prefix are skipped in one step.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "space/space.h"

namespace winnow::space {

class Grid {
 public:
  /// `space` must outlive the grid. If `position` is not one of this grid's, it starts at the top.
  explicit Grid(const Space& space, std::string_view position = "");

  /// Returns nothing past the end. An excluded point comes without its values.
  std::optional<Candidate> next();
  /// Returns the position of the point that `next` returned last.
  [[nodiscard]] std::string position() const;

 private:
  bool advance();

  const std::vector<Parameter>* parameters_;
  ConfigurationBuilder builder_;
  Digits digits_;
  Digits widths_;
  std::size_t reached_ = 0;  // The digits before this index have been set.
  bool started_ = false;
};

}  // namespace winnow::space
