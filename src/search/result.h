// What a search is told of a configuration.
#pragma once

#include <cstdint>

#include "model/pareto.h"

namespace winnow::search {

struct Result {
  /// Those that have a result come first, from the best to the worst.
  enum class Kind : std::uint8_t { kCompleted, kPruned, kFailed, kPending, kUnknown };

  Kind kind = Kind::kPending;
  Losses losses{};  // A completed or pruned one has a finite loss for each objective.
  double step = 0;  // A pruned one stopped at this step.

  [[nodiscard]] bool is_finished() const { return kind <= Kind::kFailed; }
};

}  // namespace winnow::search
