// A single-threaded event loop, and the things that wait on it. Asio and Boost.Process stay behind
// this header.
//
// No callback runs from inside a call to one of these objects, or after its object is destroyed.
// A callback may destroy its own object. An exception from a callback leaves `Loop::run`.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "os/fd.h"
#include "os/spawn.h"

namespace winnow::os {

class Loop {
 public:
  Loop();
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Runs callbacks until `done` holds. Sleeps when there is nothing to do.
  void run_until(const std::function<bool()>& done);

  struct Core;
  Core& core() { return *core_; }

 private:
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

/// Calls back once, at the earliest of the times asked for since it last did.
class Timer : Waiter<struct TimerState> {
 public:
  Timer(Loop& loop, std::function<void()> callback);
  ~Timer();

  void fire_by(Seconds time);
  /// After the events that are ready now, so that one call serves them all.
  void fire_soon();
};

class Signals : Waiter<struct SignalsState> {
 public:
  Signals(Loop& loop, const std::vector<int>& signals, std::function<void(int)> callback);
  ~Signals();
};

/// A two-way byte stream over a socket or a pair of pipes. It reads a bounded amount per turn of
/// the loop and never blocks on a write.
class Stream : Waiter<struct StreamState> {
 public:
  struct Callbacks {
    std::function<void(std::string_view)> on_data;
    std::function<void()> on_end;      // once, when the other side has closed or broken
    std::function<void()> on_drained;  // when a backlog has been written; may be empty
  };

  /// Without `out`, it writes to `in`.
  Stream(Loop& loop, Fd in, Fd out, Callbacks callbacks);
  ~Stream();

  /// Bytes for a peer that is gone are dropped.
  void write(std::string_view bytes);
  [[nodiscard]] std::size_t backlog() const;
  /// Drops any backlog, and lets the other side see the end. Reading goes on.
  void end_output();
  void pause_reading(bool paused);
};

/// A child process. Destroying this leaves it running.
class Child : Waiter<struct ChildState> {
 public:
  /// `on_exit` is told whether it exited 0. Throws SystemError.
  Child(Loop& loop, const Program& program, std::function<void(bool)> on_exit);
  ~Child();

  /// Does nothing once it has exited.
  void signal(int signal);
};

}  // namespace winnow::os
