// Waiting on a handful of descriptors, for processes too small or too new for an event loop.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "os/fd.h"

namespace winnow::os {

struct Watch {
  int fd = -1;  // a negative one is skipped
  bool wants_write = false;
  bool readable = false;  // or closed
};

/// Sleeps until one of at most eight descriptors is ready, or until `deadline`.
void poll(std::span<Watch> watched, std::optional<Seconds> deadline);

/// Whether a read would not block.
bool can_read(int fd);
/// Whether a write of up to 4 KiB would not block. Waits for that until `deadline`.
bool can_write(int fd, Seconds deadline);

/// Signals as something to read. They are blocked from then on.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> signals);

  [[nodiscard]] int fd() const { return fd_.get(); }
  std::vector<int> take();

 private:
  Fd fd_;
};

}  // namespace winnow::os
