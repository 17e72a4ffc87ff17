// Asks another program a short question.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "os/command.h"

namespace winnow::os {

struct Captured {
  std::string output;
  std::string failure;  // empty if it exited 0 in time; else says why, with its own words
};

/// Blocks for `timeout` at most, even if the program cannot be killed. It needs no event loop, so
/// a forked child may call it.
Captured capture(const std::vector<std::string>& argv, Seconds timeout,
                 const std::string& workdir = "");

/// The same without blocking, and with `input` for the program to read. `on_answer` may destroy
/// the question. Destroying it earlier kills the program.
class AsyncCapture {
 public:
  AsyncCapture(Loop& loop, const std::vector<std::string>& argv, std::string_view input,
               Seconds timeout, std::function<void(const Captured&)> on_answer);

 private:
  void answer(std::string failure);

  std::function<void(const Captured&)> on_answer_;
  std::string output_;
  Command command_;
  Timer timeout_;
};

}  // namespace winnow::os
