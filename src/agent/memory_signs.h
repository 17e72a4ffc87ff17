// Tells from a worker's output and its end whether it ran out of memory.
#pragma once

#include <string>
#include <string_view>

#include "protocol/messages.h"

namespace winnow::agent {

/// Searches all that a worker with a GPU prints, as a script may catch the error and go on.
class GpuErrorWatch {
 public:
  void feed(std::string_view bytes);
  [[nodiscard]] bool has_seen_one() const { return has_seen_one_; }

 private:
  bool has_seen_one_ = false;
  std::string last_;  // A message may begin in one piece and end in the next.
};

/// `tail` is the end of the output. `watch` is null for a worker without a GPU.
void add_memory_signs(protocol::Ended& ended, std::string_view tail, const GpuErrorWatch* watch);

/// Counts the processes that the kernel has killed for memory, on this whole machine.
std::int64_t count_oom_kills();
/// Call this if that count has risen while the worker ran.
void on_oom_kill(protocol::Ended& ended);

}  // namespace winnow::agent
