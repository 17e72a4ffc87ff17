// What `winnow stop` asks of a running driver.
#pragma once

#include <cstdint>

#include "base/ids.h"

namespace winnow {

struct StopRequest {
  enum class Kind : std::uint8_t { kStop, kDrain, kCancel };

  Kind kind = Kind::kStop;
  TrialId trial{};  // Only kCancel names one.
};

}  // namespace winnow
