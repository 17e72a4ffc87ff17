#include "run/log_replay.h"

#include <algorithm>

#include "base/overloaded.h"
#include "driver/readings.h"
#include "metrics/file.h"

namespace winnow::run {
namespace {

class Replayer {
 public:
  Replayer(const config::Sweep& sweep, const store::StoredTrial& trial,
           const std::string& directory, const ReadFile& read_file)
      : sweep_(sweep), trial_(trial), directory_(directory), read_file_(read_file) {}

  void replay(const store::StoredAttempt& attempt, bool is_last, bool was_stopped_early) {
    driver::Readings readings(attempt.id, sweep_.objectives, {result_.names, result_.points});
    const std::size_t first_change = result_.changes.size();
    std::map<std::string, std::pair<protocol::Reading, bool>> last;
    LogReader log(sweep_.metrics, [&](const protocol::Reading& reading) {
      if (!readings.accepts(reading) ||
          (is_last && was_stopped_early && is_past_the_stop(readings, reading)))
        return;
      readings.add(reading);
      if (readings.is_objective(reading.name)) last[reading.name] = {reading, log.is_past_gap()};
    });
    const bool has_log = read_file_(directory_ + "/" + worker_log({attempt.id}), [&](auto bytes) {
      log.feed(bytes);
      readings.drain(result_.changes, attempt.finished_at);
    });
    log.finish(attempt.was_heard);
    if (is_last) read_metrics_file(attempt.id, log);
    readings.close();
    readings.drain(result_.changes, attempt.finished_at);

    // An attempt that printed nothing has no log. A trial that is to start over has no points left
    // to tell that from a log that was removed.
    const bool was_silent = !attempt.has_points && !attempt.ran_to_end && !trial_.is_restarting;
    const bool is_whole = has_log ? !log.is_past_gap() : was_silent || result_.has_file;
    if (!is_whole) result_.at_end.clear();
    for (const auto& [name, entry] : last) {
      if (is_whole || entry.second) result_.at_end[name] = entry.first;
    }
    result_.is_whole = result_.is_whole && is_whole;
    result_.names = readings.names();
    result_.reduced = readings.objectives();
    result_.points = readings.earlier_points();
    collect_points(readings, std::span(result_.changes).subspan(first_change));
  }

  TrialReplay take() { return std::move(result_); }

 private:
  [[nodiscard]] bool is_past_the_stop(const driver::Readings& readings,
                                      const protocol::Reading& reading) const {
    const MetricPoint* last =
        readings.is_objective(reading.name) ? readings.last(reading.name) : nullptr;
    return last != nullptr && reading.kind <= last->kind && !trial_.points.empty() &&
           last->ordinal >= trial_.points.back().ordinal;
  }

  void read_metrics_file(AttemptId attempt, LogReader& log) {
    const config::Command& command = sweep_.command;
    const auto bindings = sweep_.bindings(trial_.params, attempt, directory_, "", trial_.repeat);
    const std::string path = command.metrics_file(bindings, command.workdir(bindings));
    std::string bytes;
    result_.has_file = path.starts_with(bindings.dir + "/") && read_file_(path, [&](auto piece) {
                         if (bytes.size() <= metrics::kLargestFile) bytes += piece;
                       });
    if (result_.has_file) log.add_from_file(metrics::parse_file(bytes, sweep_.metrics).readings);
  }

  void collect_points(const driver::Readings& readings, std::span<const Change> changes) {
    for (const Change& change : changes) {
      if (const auto* withdrawn = std::get_if<PointsWithdrawn>(&change)) {
        std::erase_if(result_.points, [&](const MetricPoint& point) {
          return !withdrawn->of_earlier && point.attempt == withdrawn->attempt.number &&
                 point.name == withdrawn->name;
        });
      } else if (const auto* reported = std::get_if<PointsReported>(&change)) {
        for (const MetricPoint& point : reported->points) {
          if (readings.is_objective(point.name))
            result_.points.emplace_back(point).attempt = reported->attempt.number;
        }
      }
    }
    std::ranges::stable_sort(result_.points, {}, [](const MetricPoint& point) {
      return std::pair(point.attempt, point.ordinal);
    });
  }

  const config::Sweep& sweep_;
  const store::StoredTrial& trial_;
  const std::string& directory_;
  const ReadFile& read_file_;
  TrialReplay result_;
};

}  // namespace

TrialReplay replay_trial(const config::Sweep& sweep, const store::StoredTrial& trial,
                         const std::string& directory, const ReadFile& read_file,
                         bool was_stopped_early) {
  Replayer replayer(sweep, trial, directory, read_file);
  for (const store::StoredAttempt& attempt : trial.attempts)
    replayer.replay(attempt, &attempt == &trial.attempts.back(), was_stopped_early);
  return replayer.take();
}

std::vector<Change> changes_to(const std::set<std::string>& names, const TrialReplay& replay) {
  std::vector<Change> changes;
  const auto keep_if_named = [&](const auto& change) {
    if (names.contains(change.name)) changes.emplace_back(change);
  };
  for (const Change& change : names.empty() ? std::span<const Change>() : replay.changes) {
    match(
        change,
        [&](PointsReported reported) {
          std::erase_if(reported.points,
                        [&](const MetricPoint& point) { return !names.contains(point.name); });
          // Ordinals that do not start at 1 show later on that points are missing.
          for (MetricPoint& point : reported.points) point.ordinal += replay.is_whole ? 0 : 1;
          changes.emplace_back(std::move(reported));
        },
        [&](const PointsReplaced& replaced) {
          for (const std::string& name : names) {
            if (replaced.name.value_or(name) == name)
              changes.emplace_back(PointsReplaced{replaced.attempt, name, replaced.step});
          }
        },
        [&](const PointsWithdrawn& withdrawn) { keep_if_named(withdrawn); },
        [&](const PointsThinned& thinned) {
          if (replay.is_whole) keep_if_named(thinned);
        },
        [](const auto&) {});
  }
  return changes;
}

}  // namespace winnow::run
