// Asks another program a short question.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"

namespace winnow::os {

struct Captured {
  std::string output;
  std::string failure;  // empty if it exited 0 in time; else says why, with its own words
};

/// Blocks for `timeout` at most, even if the program cannot be killed.
Captured capture(const std::vector<std::string>& argv, Seconds timeout,
                 const std::string& workdir = "");

}  // namespace winnow::os
