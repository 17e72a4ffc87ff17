#include "os/loop.h"

#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>

#include "base/error.h"
#include "os/host.h"

namespace winnow::os {

namespace asio = boost::asio;
using boost::system::error_code;

struct Loop::Core : asio::io_context {
  Core() : io_context(1) {}
  using io_context::shutdown;

  static inline std::vector<Core*> all;
  static inline pid_t owner = 0;
};

// Asio has one signal pipe for all the loops of a process, which `fork_child` closes. It opens
// another only once the loops inherited from the parent have been shut down.
Loop::Loop() : core_(std::make_unique<Core>()) {
  if (const pid_t self = ::getpid(); std::exchange(Core::owner, self) != self) {
    for (Core* inherited : std::exchange(Core::all, {})) inherited->shutdown();
  }
  Core::all.push_back(core_.get());
}

Loop::~Loop() {
  std::erase(Core::all, core_.get());
}

void Loop::run_until(const std::function<bool()>& done) {
  core_->restart();
  while (!done()) ensure(core_->run_one() > 0, "the loop has something to wait for");
}

asio::io_context& Loop::context() {
  return *core_;
}

struct TimerState : std::enable_shared_from_this<TimerState> {
  TimerState(Loop& loop, std::function<void()> on_fire)
      : timer(loop.context()), callback(std::move(on_fire)) {}

  void close() {
    closed = true;
    timer.cancel();
  }

  asio::steady_timer timer;
  std::function<void()> callback;
  std::optional<Seconds> due;
  bool posted = false;
  bool closed = false;
};

Timer::Timer(Loop& loop, std::function<void()> callback)
    : Waiter(std::make_shared<TimerState>(loop, std::move(callback))) {}
Timer::~Timer() = default;

void Timer::fire_by(Seconds time) {
  if (const auto due = state().due; due && *due <= time) return;
  state().due = time;
  state().timer.expires_after(
      std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(time - now())));
  state().timer.async_wait([self = state().shared_from_this()](const error_code& error) {
    if (error || self->closed) return;
    self->due.reset();
    self->callback();
  });
}

void Timer::fire_soon() {
  if (std::exchange(state().posted, true)) return;
  asio::post(state().timer.get_executor(), [self = state().shared_from_this()] {
    self->posted = false;
    if (!self->closed) self->callback();
  });
}

struct SignalsState : std::enable_shared_from_this<SignalsState> {
  SignalsState(Loop& loop, std::function<void(int)> on_signal)
      : set(loop.context()), callback(std::move(on_signal)) {}

  void wait() {
    set.async_wait([self = shared_from_this()](const error_code& error, int signal) {
      if (error || self->closed) return;
      self->wait();
      self->callback(signal);
    });
  }

  void close() {
    closed = true;
    error_code ignored;
    std::ignore = set.cancel(ignored);
    std::ignore = set.clear(ignored);
  }

  asio::signal_set set;
  std::function<void(int)> callback;
  bool closed = false;
};

Signals::Signals(Loop& loop, const std::vector<int>& signals, std::function<void(int)> callback)
    : Waiter(std::make_shared<SignalsState>(loop, std::move(callback))) {
  for (const int signal : signals) state().set.add(signal);
  state().wait();
}
Signals::~Signals() = default;

struct StreamState : std::enable_shared_from_this<StreamState> {
  static constexpr std::size_t kLargestBuffer = 32 * kKiB;

  StreamState(Loop& loop, Fd in_fd, Fd out_fd, Stream::Callbacks events)
      : in(loop.context(), in_fd.release()), callbacks(std::move(events)) {
    in.non_blocking(true);
    if (out_fd) separate_out.emplace(loop.context(), out_fd.release()).non_blocking(true);
  }

  asio::posix::stream_descriptor& out() { return separate_out ? *separate_out : in; }

  void read() {
    if (reading || paused || closed) return;
    reading = true;
    in.async_read_some(asio::buffer(buffer),
                       [self = shared_from_this()](const error_code& error, std::size_t count) {
                         if (self->closed) return;
                         if (error) {
                           self->callbacks.on_end();  // `reading` stays set, which ends reading.
                           return;
                         }
                         self->callbacks.on_data({self->buffer.data(), count});
                         if (count == self->buffer.size() && count < kLargestBuffer)
                           self->buffer.resize(2 * count);
                         self->reading = false;
                         self->read();
                       });
  }

  // Writes what fits and arranges to be called again for the rest.
  void flush() {
    const auto count = write_some(out().native_handle(), backlog);
    backlog.erase(0, count.value_or(backlog.size()));
    if (backlog.empty()) return;
    out().async_wait(asio::posix::descriptor_base::wait_write,
                     [self = shared_from_this()](const error_code& /*error*/) {
                       if (self->closed || self->output_ended) return;
                       self->flush();
                       if (self->backlog.empty() && self->callbacks.on_drained) {
                         self->callbacks.on_drained();
                       }
                     });
  }

  void close() {
    closed = true;
    error_code ignored;
    std::ignore = out().close(ignored);
    std::ignore = in.close(ignored);
  }

  asio::posix::stream_descriptor in;
  std::optional<asio::posix::stream_descriptor> separate_out;
  Stream::Callbacks callbacks;
  std::string backlog;
  bool reading = false;
  bool paused = false;
  bool output_ended = false;
  bool closed = false;
  // It starts small, since an agent has one for each keeper, and each fork pays for all its memory.
  std::vector<char> buffer = std::vector<char>(kKiB / 2);
};

Stream::Stream(Loop& loop, Fd in, Fd out, Callbacks callbacks)
    : Waiter(std::make_shared<StreamState>(loop, std::move(in), std::move(out),
                                           std::move(callbacks))) {
  state().read();
}
Stream::~Stream() = default;

void Stream::write(std::string_view bytes) {
  if (state().output_ended) return;
  const bool idle = state().backlog.empty();
  state().backlog += bytes;
  if (idle && !bytes.empty()) state().flush();
}

std::size_t Stream::backlog() const {
  return state().backlog.size();
}

void Stream::end_output() {
  state().backlog.clear();
  state().output_ended = true;
  if (auto& out = state().separate_out) {
    error_code ignored;
    std::ignore = out->close(ignored);
  } else {
    ::shutdown(state().in.native_handle(), SHUT_WR);
  }
}

void Stream::pause_reading(bool paused) {
  state().paused = paused;
  state().read();
}

}  // namespace winnow::os
