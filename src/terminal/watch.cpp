#include "terminal/watch.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "os/host.h"
#include "os/poll.h"
#include "terminal/format.h"
#include "terminal/live_view.h"
#include "terminal/output.h"
#include "terminal/screen.h"

namespace winnow::terminal {
namespace {

constexpr Seconds kInterval = 0.5;

class Watcher {
 public:
  explicit Watcher(const store::SweepPaths& paths) : paths_(paths) {}
  ~Watcher() { std::ignore = os::write_all(STDOUT_FILENO, screen_.erase()); }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  int run() {
    while (show()) {
      std::array watched{os::Watch{.fd = signals_.fd()}};
      os::poll(watched, os::now() + kInterval);
      for (const int signal : signals_.take()) {
        if (signal != SIGWINCH) return signal;
      }
    }
    return 0;
  }

 private:
  bool show() {
    store::Reader reader(paths_);
    const auto& driver = reader.driver();
    if (!driver) return false;
    if (!driver->summary) return true;  // It is still starting.
    const StatusSummary& summary = *driver->summary;
    Output out;
    if (const auto terminal = os::find_terminal(STDOUT_FILENO)) {
      out.write(screen_.draw(draw_live_view(summary, reader.snapshot(), *terminal, os::now())));
    } else {
      screen_.forget();
      const std::string line = describe_done(summary.counts, summary.to_start);
      if (std::exchange(last_line_, line) != line) out.line(line);
    }
    if (!out.flush()) throw OutputClosed();
    return true;
  }

  const store::SweepPaths& paths_;
  os::SignalQueue signals_{SIGINT, SIGTERM, SIGWINCH};
  Screen screen_{STDOUT_FILENO};
  std::string last_line_;
};

}  // namespace

int watch(const store::SweepPaths& paths) {
  return Watcher(paths).run();
}

}  // namespace winnow::terminal
