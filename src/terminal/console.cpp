#include "terminal/console.h"

#include <unistd.h>

#include <algorithm>

#include "terminal/format.h"

namespace winnow::terminal {
namespace {

constexpr Seconds kRedrawInterval = 0.2;
constexpr Seconds kIdleInterval = 0.5;  // Reports, times and the terminal's size still change.
constexpr Seconds kShortestPause = 5;

}  // namespace

Console::Console(bool quiet, Seconds now, Seconds deadline)
    : deadline_(deadline),
      stream_(STDERR_FILENO, kMiB),
      quiet_(quiet),
      live_(::isatty(STDERR_FILENO) == 1),
      started_at_(now),
      shown_at_(now),
      printed_at_(now),
      screen_(STDERR_FILENO) {}

void Console::notice(const std::string& text) {
  if (!quiet_) print(text);
}

void Console::failure(const Failure& failure, const std::string& directory) {
  print(describe_failure(failure, directory,
                         std::exchange(last_tail_, failure.tail) != failure.tail));
}

void Console::print(const std::string& text) {
  stream_.write(erase() + text + "\n");
}

std::string Console::erase() {
  if (live_ && !os::find_terminal(STDERR_FILENO)) screen_.forget();
  return screen_.erase();
}

Seconds Console::line_due() const {
  return printed_at_ + std::max(kShortestPause, (printed_at_ - started_at_) / 4);
}

std::optional<Seconds> Console::progress_due(bool changed) const {
  if (quiet_) return std::nullopt;
  if (live_) return shown_at_ + (changed || !screen_.is_drawn() ? kRedrawInterval : kIdleInterval);
  return changed ? std::optional(line_due()) : std::nullopt;
}

void Console::show_progress(
    const std::function<std::string()>& line,
    const std::function<std::vector<std::string>(const os::Terminal&)>& view, Seconds now) {
  if (quiet_) return;
  shown_at_ = now;
  if (const auto terminal = os::find_terminal(STDERR_FILENO)) {
    if (!catch_up()) stream_.write(screen_.draw(view(*terminal)));
    return;
  }
  screen_.forget();
  if (live_ && now < line_due()) return;
  printed_at_ = now;
  if (const std::string text = line(); std::exchange(last_progress_, text) != text) print(text);
}

void Console::flush() {
  stream_.write(erase());
  stream_.catch_up(deadline_);
}

void Console::make_quiet() {
  flush();
  quiet_ = true;
}

}  // namespace winnow::terminal
