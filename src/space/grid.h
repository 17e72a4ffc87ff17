// Walks a finite space, the last parameter changing fastest. A start that a constraint excludes is
// passed in one step, with all that would follow it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "space/space.h"

namespace winnow::space {

class Grid {
 public:
  /// `space` must outlive it. Text that is not a position of this grid means the start.
  explicit Grid(const Space& space, std::string_view position = "");

  /// Nothing past the end. What is excluded comes without its values.
  std::optional<Built> next();
  /// Of what `next` gave last.
  [[nodiscard]] std::string position() const;

 private:
  bool advance();

  const std::vector<Parameter>* parameters_;
  ConfigurationBuilder builder_;
  Digits digits_;
  Digits widths_;
  std::size_t reached_ = 0;  // the digits before this one have been set
  bool started_ = false;
};

}  // namespace winnow::space
