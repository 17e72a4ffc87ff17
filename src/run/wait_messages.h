// Puts into words why a driver's next trial waits.
#pragma once

#include <string>

#include "config/sweep.h"
#include "driver/status.h"

namespace winnow::run {

struct WaitMessage {
  std::string reason;  // This is one of the words that docs/resources.md lists.
  std::string text;
};

WaitMessage describe(const driver::Wait& wait, const driver::Status& status,
                     const config::Sweep& sweep);

}  // namespace winnow::run
