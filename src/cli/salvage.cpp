#include "cli/salvage.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "driver/readings.h"
#include "metrics/reader.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "transfer/log_file.h"

namespace winnow::cli {
namespace {

constexpr std::size_t kMostKept = driver::Readings::kMostPoints;  // over all metrics

// Collects each metric's reports that come after the last one that was stored.
class Remainder {
 public:
  explicit Remainder(const std::vector<Point>& last_stored) {
    for (const Point& point : last_stored) series_[point.name] = {.stored = point, .found = false};
  }

  void read(const std::string& log, const protocol::MetricRules& rules) {
    const os::Fd file = os::open_to_read(log);
    metrics::LineSplitter lines;
    metrics::Reader reader({}, rules);
    for (Bytes at = 0; file;) {
      const std::string bytes = os::read_at(file, at, kMiB);
      if (bytes.empty()) break;
      lines.feed(bytes, [&](const metrics::Line& line) { read_line(line, reader); });
      at += std::ssize(bytes);
    }  // a last line without its ending may have been cut short
  }

  [[nodiscard]] std::vector<Change> changes(AttemptId attempt) const {
    std::vector<Change> all;
    PointsReported reported{attempt, {}, os::now()};
    for (const auto& [name, series] : series_) {
      if (series.withdrawn) all.emplace_back(PointsWithdrawn{attempt, name});
      if (series.first && (series.first->ordinary || !series.later.empty())) {
        const std::optional<double> step = series.first->step;
        const bool of_all = step && !series.first->ordinary;
        all.emplace_back(
            PointsReplaced{attempt, of_all ? std::nullopt : std::optional(name), step.value_or(1)});
      }
      std::int64_t ordinal = series.stored.ordinal;
      for (const protocol::Reading& reading : series.later) {
        ++ordinal;
        reported.points.push_back(
            {name, ordinal, reading.step.value_or(static_cast<double>(ordinal)), reading.value});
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
    std::optional<protocol::Reading> first{};  // from which it replaces earlier attempts' reports
    bool withdrawn = false;
  };

  void read_line(metrics::Line line, metrics::Reader& reader) {
    // The stored report may be in the part that a long log leaves out.
    if (line.text.starts_with(transfer::LogFile::kGapMark)) {
      for (auto& entry : series_) entry.second.found = true;
    }
    // The log joins both streams, so a report may follow a progress bar, which starts with a CR.
    if (const std::size_t tag = line.text.find("winnow:");
        std::exchange(in_bar_, !line.fed) && tag != std::string_view::npos) {
      line.text.remove_prefix(tag);
    }
    if (line.cut) return;
    reader.feed(0, line.text);
    reader.feed(0, line.fed ? "\n" : "\r");
    for (const protocol::ToDriver& message : reader.take_messages()) {
      const auto* reported = std::get_if<protocol::Reported>(&message);
      if (reported == nullptr) continue;
      for (const protocol::Reading& reading : reported->readings) add(reading);
    }
  }

  void add(const protocol::Reading& reading) {
    if (series_.size() >= driver::Readings::kMostNames && !series_.contains(reading.name)) return;
    Series& series = series_[reading.name];
    if (series.first && series.first->ordinary && !reading.ordinary) {
      // What is stored, if it was among the ordinary output, is read again or no longer counts.
      series = series.found ? Series{.withdrawn = true}
                            : Series{.stored = series.stored, .found = false};
    }
    if (!series.first || (reading.step && *reading.step < series.first->step.value_or(INFINITY)))
      series.first = reading;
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
  bool in_bar_ = false;
};

}  // namespace

EarlierReports SalvagingLedger::earlier_reports(TrialId trial) {
  const auto unheard = writer_.unheard_attempt(trial);
  if (!unheard) return writer_.earlier_reports(trial);
  Remainder remainder(unheard->last_points);
  remainder.read(directory_ + "/" + worker_log({unheard->attempt}), rules_);
  if (const auto changes = remainder.changes(unheard->attempt); !changes.empty())
    writer_.commit(changes);
  EarlierReports reports = writer_.earlier_reports(trial);
  remainder.add_names(reports.names);
  return reports;
}

}  // namespace winnow::cli
