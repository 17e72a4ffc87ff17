#include "agent/save_watch.h"

#include <algorithm>
#include <utility>

#include "os/host.h"
#include "os/process_info.h"

namespace winnow::agent {
namespace {

constexpr Seconds kShortestInterval = 0.005;
constexpr Seconds kLongestInterval = 0.25;
// A report is read a moment after it is printed, when the save that follows may have begun.
constexpr Seconds kReportDelay = 0.02;
// A save may have several files.
constexpr Seconds kBetweenFiles = 1;
constexpr Seconds kLongestWait = 600;

}  // namespace

SaveWatch::SaveWatch(Seconds started_at, Seconds stall_timeout)
    : started_at_(started_at), stall_timeout_(stall_timeout), due_(started_at + kReportDelay) {}

void SaveWatch::on_report(Seconds now) {
  for (auto& [path, file] : files_)
    file.is_log = file.is_log || file.opened_at < now - kReportDelay;
  reported_while_waiting_ = reported_while_waiting_ || now > waiting_since_;
}

void SaveWatch::scan(std::span<const pid_t> processes, Seconds now) {
  std::map<std::string, std::int64_t> positions;
  for (const pid_t pid : processes) {
    for (const auto& [path, position] : os::files_written_by(pid))
      positions[path] = std::max(positions[path], position);
  }
  std::erase_if(files_, [&](const auto& entry) { return !positions.contains(entry.first); });
  // The younger a file, the more closely it is watched, so that two saves never look like one log.
  Seconds interval = (now - started_at_) / 10;
  for (const auto& [path, position] : positions) {
    File& file = files_.try_emplace(path, File{now, now, position}).first->second;
    if (position < file.position) file = {now, now, position};
    if (std::exchange(file.position, position) != position) file.grew_at = now;
    interval = std::min(interval, (now - file.opened_at) / 20);
  }
  const Seconds cost = os::now() - now;
  if (waiting_since_ == kNever) {
    due_ = now + std::max(std::clamp(interval, kShortestInterval, kLongestInterval), 50 * cost);
    return;
  }
  if (is_saving(now)) save_expected_until_ = std::max(save_expected_until_, now + kBetweenFiles);
  due_ = now + std::max(kShortestInterval, 5 * cost);
}

// A trial that saves nothing loses a fiftieth of its time here, and two seconds at most.
void SaveWatch::begin_waiting(Seconds now) {
  waiting_since_ = now;
  save_expected_until_ = now + std::min((now - started_at_) / 50, 2.0);
  due_ = now;
}

bool SaveWatch::is_saving(Seconds now) const {
  return std::ranges::any_of(files_, [&](const auto& entry) {
    return !entry.second.is_log && now < entry.second.grew_at + stall_timeout_;
  });
}

bool SaveWatch::can_stop(Seconds now) const {
  return now > waiting_since_ + kLongestWait ||
         (!is_saving(now) && (reported_while_waiting_ || now >= save_expected_until_));
}

}  // namespace winnow::agent
