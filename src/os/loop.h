// A single-threaded event loop, and the things that wait on it. Asio stays behind this header.
//
// No callback runs from inside a call to one of these objects, or after its object is destroyed.
// A callback may destroy its own object. An exception from a callback leaves `Loop::run_until`.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "os/fd.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}  // namespace boost::asio

namespace winnow::os {

class Loop {
 public:
  /// A child of `fork_child` may make a loop of its own, before it opens any descriptor.
  Loop();
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Runs callbacks until `done` holds, and sleeps when there is nothing to do.
  void run_until(const std::function<bool()>& done);

  boost::asio::io_context& context();

 private:
  struct Core;
  std::unique_ptr<Core> core_;
};

/// Owns the part of a waiting object that pending operations share, and silences it on destruction.
template <class State>
class Waiter {
 public:
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

 protected:
  explicit Waiter(std::shared_ptr<State> state) : state_(std::move(state)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): cancelling a timer cannot fail on Linux
  ~Waiter() { state_->close(); }
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

/// Calls back once, at the earliest of the times asked for since it last fired.
class Timer : Waiter<struct TimerState> {
 public:
  Timer(Loop& loop, std::function<void()> callback);
  ~Timer();

  void fire_by(Seconds time);
  /// Fires after the events that are ready now, so that one callback handles them all.
  void fire_soon();
};

class Signals : Waiter<struct SignalsState> {
 public:
  Signals(Loop& loop, const std::vector<int>& signals, std::function<void(int)> callback);
  ~Signals();
};

/// Carries bytes both ways over a socket or a pair of pipes. It reads a bounded amount per turn of
/// the loop and never blocks on a write.
class Stream : Waiter<struct StreamState> {
 public:
  struct Callbacks {
    std::function<void(std::string_view)> on_data;
    std::function<void()> on_end;      // This runs once, when the other side closes or breaks.
    std::function<void()> on_drained;  // This runs when a backlog is written, and may be empty.
  };

  /// Without `out`, the stream writes to `in`.
  Stream(Loop& loop, Fd in, Fd out, Callbacks callbacks);
  ~Stream();

  /// Bytes for a peer that is gone are dropped.
  void write(std::string_view bytes);
  [[nodiscard]] std::size_t backlog() const;
  /// Drops any backlog, and lets the other side see the end. Reading goes on.
  void end_output();
  void pause_reading(bool paused);
};

}  // namespace winnow::os
