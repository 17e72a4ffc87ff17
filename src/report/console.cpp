#include "report/console.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "os/fd.h"
#include "os/host.h"
#include "os/poll.h"
#include "report/words.h"

namespace winnow::report {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";
constexpr Seconds kRedrawInterval = 0.1;
constexpr Seconds kShortestPause = 5;

// A line that wrapped could not be cleared.
std::string fit(std::string line, std::size_t width) {
  while (!line.empty() && (!is_utf8(line) || os::display_width(line) >= width)) line.pop_back();
  return line;
}

}  // namespace

Console::Console(bool quiet, Seconds now, Seconds deadline)
    : deadline_(deadline),
      quiet_(quiet),
      live_(os::terminal_width(STDERR_FILENO).has_value()),
      started_at_(now),
      shown_at_(now) {}

void Console::notice(const std::string& text) {
  if (!quiet_) print(text);
}

void Console::failure(const Failure& failure, const std::string& directory) {
  print(describe_failure(failure, directory,
                         std::exchange(last_tail_, failure.tail) != failure.tail));
}

void Console::print(const std::string& text) {
  write((line_.empty() ? "" : kClearLine) + text + "\n" + line_);
}

std::optional<Seconds> Console::progress_due(bool changed) const {
  if (quiet_) return std::nullopt;
  if (!changed) return countdown_at_;
  return shown_at_ +
         (live_ ? kRedrawInterval : std::max(kShortestPause, (shown_at_ - started_at_) / 4));
}

void Console::show_progress(const Progress& progress, const std::string& metric, Seconds now) {
  shown_at_ = now;
  const std::string text = describe_progress(progress, metric);
  if (!live_) {
    if (std::exchange(last_progress_, text) != text) print(text);
    return;
  }
  countdown_at_.reset();
  if (const Seconds left = progress.time_left.value_or(0); left > 0) {
    countdown_at_ = now + std::clamp(left / 100, 1.0, 60.0);
  }
  const std::string line = fit(text, os::terminal_width(STDERR_FILENO).value_or(80));
  if (std::exchange(line_, line) != line) write(kClearLine + line);
}

void Console::flush() {
  if (!std::exchange(line_, "").empty()) write(kClearLine);
  write_until(deadline_);
}

void Console::write(const std::string& text) {
  if (std::ssize(backlog_) < kMiB) backlog_ += text;
  catch_up();
}

bool Console::write_until(Seconds deadline) {
  constexpr std::size_t kPiece = 4096;
  while (!backlog_.empty() && os::can_write(STDERR_FILENO, deadline)) {
    const auto written =
        os::write_some(STDERR_FILENO, std::string_view(backlog_).substr(0, kPiece));
    backlog_.erase(0, written.value_or(backlog_.size()));
  }
  return !backlog_.empty();
}

}  // namespace winnow::report
