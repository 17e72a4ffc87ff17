// Waits on a handful of descriptors, for processes too small or too new for an event loop.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "os/fd.h"

namespace winnow::os {

struct Watch {
  int fd = -1;  // A negative descriptor is skipped.
  bool wants_write = false;
  bool readable = false;  // This is also set when the other end has closed.
};

/// Sleeps until one of at most eight descriptors is ready, or until `deadline`.
void poll(std::span<Watch> watched, std::optional<Seconds> deadline);

/// Returns whether a read would not block.
bool can_read(int fd);
/// Returns whether a write of up to 4 KiB would not block. Waits for that until `deadline`.
bool can_write(int fd, Seconds deadline);

/// Blocks these signals, and delivers them through a descriptor.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> signals);

  [[nodiscard]] int fd() const { return fd_.get(); }
  std::vector<int> take();

 private:
  Fd fd_;
};

}  // namespace winnow::os
