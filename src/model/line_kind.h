// The kinds of output that a metric's value can come from.
#pragma once

#include <cstdint>

namespace winnow {

/// A series never mixes them: a later kind in this list displaces the values of an earlier one.
/// The numbers are stored.
enum class LineKind : std::int8_t {
  kFallback = -1,  // It is from an event file that no setting names, or what a Hydra app returned.
  kTraining,
  kUnmarked,
  kTest,
  kValidation,
  kTagged,  // A metrics file counts as tagged too.
};

}  // namespace winnow
