#include "cli/salvage.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "agent/line_splitter.h"
#include "agent/tagged_line.h"
#include "base/text.h"
#include "driver/readings.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::cli {
namespace {

constexpr std::size_t kMostKept = driver::Readings::kMostPoints;  // over all metrics

// Collects each metric's reports that come after the last one that was stored.
class Remainder {
 public:
  explicit Remainder(const std::vector<Point>& last_stored) {
    for (const Point& point : last_stored) series_[point.name] = {.stored = point, .found = false};
  }

  void read(const std::string& log) {
    const os::Fd file = os::open_to_read(log);
    agent::LineSplitter lines;
    const auto on_line = [this](std::string_view line, bool cut) {
      if (!cut) read_line(line);
    };
    for (Bytes at = 0; file;) {
      const std::string bytes = os::read_at(file, at, kMiB);
      if (bytes.empty()) break;
      lines.feed(replace_all(bytes, "\r", "\n\x01"), on_line);
      at += std::ssize(bytes);
    }  // a last line without its ending may have been cut short
  }

  [[nodiscard]] std::vector<Change> changes(AttemptId attempt) const {
    std::vector<Change> all;
    PointsReported reported{attempt, {}, os::now()};
    for (const auto& [name, series] : series_) {
      std::int64_t ordinal = series.stored.ordinal;
      for (const protocol::Reading& reading : series.later) {
        ++ordinal;
        const double step = reading.step.value_or(static_cast<double>(ordinal));
        if (&reading == &series.later.front()) {
          all.emplace_back(
              PointsReplaced{attempt, reading.step ? std::nullopt : std::optional(name), step});
        }
        reported.points.push_back({name, ordinal, step, reading.value});
      }
    }
    if (!reported.points.empty()) all.emplace_back(std::move(reported));
    return all;
  }

  void add_names(std::vector<std::string>& names) const {
    for (const auto& entry : series_) {
      if (std::ranges::count(names, entry.first) == 0) names.push_back(entry.first);
    }
  }

 private:
  struct Series {
    Point stored{};
    bool found = true;
    std::deque<protocol::Reading> later{};
  };

  void read_line(std::string_view line) {
    // The stored report may be in the part that a long log leaves out.
    if (line.starts_with("[winnow left out ")) {
      for (auto& entry : series_) entry.second.found = true;
    }
    // The log joins both streams, so a report may follow a progress bar, which starts with a CR.
    if (line.starts_with('\x01')) line.remove_prefix(std::min(line.find("winnow:"), line.size()));
    const auto tagged = agent::parse_tagged_line(line);
    if (!tagged) return;
    for (const protocol::Reading& reading : tagged->readings) {
      if (series_.size() < driver::Readings::kMostNames || series_.contains(reading.name))
        add(reading);
    }
  }

  void add(const protocol::Reading& reading) {
    Series& series = series_[reading.name];
    const Point& stored = series.stored;
    const bool same_value =
        reading.value == stored.value || (std::isnan(reading.value) && std::isnan(stored.value));
    if (stored.ordinal > 0 && same_value && reading.step.value_or(stored.step) == stored.step) {
      series.found = true;
      series.later.clear();
    } else if (series.found) {
      series.later.push_back(reading);
      if (series.later.size() > kMostKept / series_.size()) series.later.pop_front();
    }
  }

  std::map<std::string, Series> series_;
};

}  // namespace

EarlierReports SalvagingLedger::earlier_reports(TrialId trial) {
  const auto unheard = writer_.unheard_attempt(trial);
  if (!unheard) return writer_.earlier_reports(trial);
  Remainder remainder(unheard->last_points);
  remainder.read(directory_ + "/" + worker_log({unheard->attempt}));
  if (const auto changes = remainder.changes(unheard->attempt); !changes.empty())
    writer_.commit(changes);
  EarlierReports reports = writer_.earlier_reports(trial);
  remainder.add_names(reports.names);
  return reports;
}

}  // namespace winnow::cli
