#include "cli/watch.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "os/host.h"
#include "os/poll.h"
#include "report/live_view.h"
#include "report/output.h"
#include "report/screen.h"
#include "report/words.h"

namespace winnow::cli {
namespace {

constexpr Seconds kInterval = 0.5;

class Watcher {
 public:
  explicit Watcher(const store::Layout& layout) : layout_(layout) {}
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
    store::Reader reader(layout_);
    const auto& driver = reader.driver();
    if (!driver) return false;
    if (driver->gist.is_null()) return true;  // it is still starting
    const Gist gist = Gist::from(driver->gist);
    report::Output out;
    if (const auto terminal = os::find_terminal(STDOUT_FILENO)) {
      out.write(screen_.draw(report::draw_live_view(gist, reader.glance(), *terminal, os::now())));
    } else {
      screen_.forget();
      const std::string line = report::describe_done(gist.counts, gist.to_start);
      if (std::exchange(last_line_, line) != line) out.line(line);
    }
    if (!out.flush()) throw report::OutputClosed();
    return true;
  }

  const store::Layout& layout_;
  os::SignalQueue signals_{SIGINT, SIGTERM, SIGWINCH};
  report::Screen screen_{STDOUT_FILENO};
  std::string last_line_;
};

}  // namespace

int watch(const store::Layout& layout) {
  return Watcher(layout).run();
}

}  // namespace winnow::cli
