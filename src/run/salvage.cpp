#include "run/salvage.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "driver/readings.h"
#include "os/host.h"
#include "run/log_reader.h"

namespace winnow::run {
namespace {

constexpr std::size_t kMostKept = driver::Readings::kMostPoints;  // over all metrics

// Collects each metric's reports that come after the last one that was stored.
class Remainder {
 public:
  Remainder(const store::UnfinishedAttempt& unfinished, const EarlierReports& earlier) {
    for (const MetricPoint& point : earlier.objectives) {
      if (point.attempt < unfinished.attempt.number) highest_[point.name] = point.kind;
    }
    for (const MetricPoint& point : unfinished.last_points)
      series_[point.name] = {.stored = point, .found = false};
  }

  void read(const std::string& log, const protocol::MetricRules& rules, const ReadFile& read_file) {
    bool has_met_gap = false;
    LogReader reader(rules, [&](const protocol::Reading& reading) {
      // The stored report may be in the part that a long log leaves out.
      if (reader.is_past_gap() && !std::exchange(has_met_gap, true)) {
        for (auto& entry : series_) entry.second.found = true;
      }
      add(reading);
    });
    read_file(log, [&](std::string_view bytes) { reader.feed(bytes); });
    reader.finish(false);
  }

  [[nodiscard]] std::vector<Change> changes(AttemptId attempt) const {
    std::vector<Change> all;
    PointsReported reported{attempt, {}, os::now()};
    for (const auto& [name, series] : series_) {
      if (series.withdrawn) all.emplace_back(PointsWithdrawn{attempt, name});
      if (series.first && (series.first->is_scraped() || !series.later.empty())) {
        const std::optional<double> step = series.first->step;
        const bool of_all = step && !series.first->is_scraped();
        all.emplace_back(
            PointsReplaced{attempt, of_all ? std::nullopt : std::optional(name), step.value_or(1)});
      }
      std::int64_t ordinal = series.stored.ordinal;
      for (const protocol::Reading& reading : series.later) {
        ++ordinal;
        reported.points.push_back({name, ordinal,
                                   reading.step.value_or(static_cast<double>(ordinal)),
                                   reading.value, reading.kind});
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
    MetricPoint stored{};
    bool found = true;
    std::deque<protocol::Reading> later{};
    std::optional<protocol::Reading> first{};  // from which it replaces earlier attempts' reports
    bool withdrawn = false;
  };

  void add(const protocol::Reading& reading) {
    if (series_.size() >= driver::Readings::kMostNames && !series_.contains(reading.name)) return;
    if (reading.kind < highest_[reading.name]) return;
    Series& series = series_[reading.name];
    if (series.first && reading.kind > series.first->kind) {
      // What is stored, if it was of the lower kind, is read again or no longer counts.
      series = series.found ? Series{.withdrawn = true}
                            : Series{.stored = series.stored, .found = false};
    }
    if (!series.first || (reading.step && *reading.step < series.first->step.value_or(INFINITY)))
      series.first = reading;
    const MetricPoint& stored = series.stored;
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
  std::map<std::string, LineKind> highest_;  // Earlier attempts had objectives of these kinds.
};

}  // namespace

EarlierReports SalvagingLedger::earlier_reports(TrialId trial) {
  const auto unfinished = writer_.unfinished_attempt(trial);
  if (!unfinished) return writer_.earlier_reports(trial);
  Remainder remainder(*unfinished, writer_.earlier_reports(trial));
  remainder.read(directory_ + "/" + worker_log({unfinished->attempt}), rules_, read_file_);
  if (const auto changes = remainder.changes(unfinished->attempt); !changes.empty())
    writer_.commit(changes);
  EarlierReports reports = writer_.earlier_reports(trial);
  remainder.add_names(reports.names);
  return reports;
}

}  // namespace winnow::run
