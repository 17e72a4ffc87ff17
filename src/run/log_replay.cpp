#include "run/log_replay.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/overloaded.h"
#include "driver/readings.h"
#include "os/host.h"

namespace winnow::run {
namespace {

// Gives one attempt's log to the same Readings that a live attempt has.
class AttemptReplay {
 public:
  struct Last {
    protocol::Reading reading;
    bool is_past_gap = false;
    std::int64_t ordinal_at_gap = 0;  // Points after this one have too low an ordinal.
  };

  /// With `most_reports`, an objective gets no more reports of one kind than that.
  AttemptReplay(const config::Sweep& sweep, AttemptId id, EarlierReports earlier, Seconds at,
                std::optional<std::int64_t> most_reports = std::nullopt)
      : readings(id, sweep.objectives, std::move(earlier)),
        log(sweep.metrics, [this](const protocol::Reading& reading) { add(reading); }),
        id_(id),
        at_(at),
        most_reports_(most_reports) {}

  /// Returns false if there is no log.
  bool read(const std::string& directory, const ReadFile& read_file, bool ends_whole) {
    const bool has_log = read_file(directory + "/" + worker_log({id_}), [this](auto bytes) {
      log.feed(bytes);
      readings.drain(changes, at_);
    });
    log.finish(ends_whole);
    return has_log;
  }

  void close() {
    readings.close();
    readings.drain(changes, at_);
  }

  driver::Readings readings;
  LogReader log;
  std::vector<Change> changes;
  std::map<std::string, Last> last;

 private:
  void add(const protocol::Reading& reading) {
    const MetricPoint* before = readings.last(reading.name);
    const bool is_same_series = before != nullptr && reading.kind <= before->kind;
    const bool is_past_the_stop = is_same_series && most_reports_ &&
                                  before->ordinal >= *most_reports_ &&
                                  readings.is_objective(reading.name);
    if (is_past_the_stop || !readings.accepts(reading) || !readings.add(reading)) return;
    Last& entry = last[reading.name];
    entry = {reading, log.is_past_gap(),
             (is_same_series ? entry.ordinal_at_gap : 0) + (log.is_past_gap() ? 0 : 1)};
  }

  AttemptId id_;
  Seconds at_;
  std::optional<std::int64_t> most_reports_;
};

// Leaves the points that come after the last stored one, numbered on from that. Past a gap in the
// log, only its value and step can show where that one is.
void keep_later_points(std::vector<MetricPoint>& points, const MetricPoint& stored,
                       std::int64_t ordinal_at_gap) {
  const auto is_counted = [](const MetricPoint& point) {
    return point.step == static_cast<double>(point.ordinal);
  };
  std::int64_t known = std::min(stored.ordinal, ordinal_at_gap);
  for (const MetricPoint& point : points) {
    const bool is_stored =
        (point.value == stored.value || (std::isnan(point.value) && std::isnan(stored.value))) &&
        (point.step == stored.step || is_counted(point));
    if (stored.ordinal > ordinal_at_gap && point.ordinal > ordinal_at_gap && is_stored)
      known = std::max(known, point.ordinal);
  }
  std::erase_if(points, [&](const MetricPoint& point) { return point.ordinal <= known; });
  const std::int64_t shift = stored.ordinal - known;
  for (MetricPoint& point : points) {
    if (is_counted(point)) point.step += static_cast<double>(shift);
    point.ordinal += shift;
  }
}

class TrialReplayer {
 public:
  TrialReplayer(const config::Sweep& sweep, const store::StoredTrial& trial,
                const std::string& directory, const ReadFile& read_file)
      : sweep_(sweep), trial_(trial), directory_(directory), read_file_(read_file) {}

  void replay(const store::StoredAttempt& attempt, bool is_last, bool was_stopped_early) {
    const bool is_cut = is_last && was_stopped_early && !trial_.points.empty();
    AttemptReplay replay(sweep_, attempt.id, {result_.names, result_.points}, attempt.finished_at,
                         is_cut ? std::optional(trial_.points.back().ordinal) : std::nullopt);
    const driver::Readings& readings = replay.readings;
    const bool has_log = replay.read(directory_, read_file_, attempt.end_was_recorded);
    read_metric_files(
        attempt.id,
        {std::exchange(last_end_, attempt.finished_at), is_last ? kNever : attempt.finished_at},
        replay.log);
    if (attempt.ran_to_end) replay.log.add_returned();
    replay.close();

    // An attempt that printed nothing has no log. A trial that is to start over has no points left
    // to tell that from a log that was removed.
    const bool was_silent = !attempt.has_points && !attempt.ran_to_end && !trial_.is_restarting;
    const bool is_whole = has_log ? !replay.log.is_past_gap() : was_silent || result_.has_file;
    if (!is_whole) result_.at_end.clear();
    for (const auto& [name, last] : replay.last) {
      if (is_whole || last.is_past_gap) result_.at_end[name] = last.reading;
    }
    result_.is_whole = result_.is_whole && is_whole;
    result_.names = readings.names();
    result_.reduced = readings.objectives();
    result_.points = readings.earlier_points();
    collect_points(readings, replay.changes);
    std::ranges::move(replay.changes, std::back_inserter(result_.changes));
  }

  TrialReplay take() { return std::move(result_); }

 private:
  void read_metric_files(AttemptId attempt, std::pair<Seconds, Seconds> times, LogReader& log) {
    const config::Command& command = sweep_.command;
    const auto bindings = sweep_.bindings(trial_.params, attempt, directory_, "", trial_.repeat);
    // What a trial wrote in a private folder is in its own folder by now.
    const std::filesystem::path start =
        command.has_private_folders() ? bindings.dir : command.workdir(bindings);
    const std::string file = command.metrics_file(bindings);
    protocol::MetricRules rules = sweep_.metrics;
    if (!file.empty()) rules.file = (start / file).lexically_normal();
    if (!file.empty() && !(rules.file + "/").starts_with(bindings.dir + "/")) return;
    const std::string original = command.has_private_folders() && !file.starts_with('/')
                                     ? command.working_folder() + "/" + file
                                     : "";
    agent::MetricFiles files(rules, {{bindings.dir}, 0, true, times, original});
    result_.has_file = log.add_from_files(files) || result_.has_file;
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
  Seconds last_end_ = 0;
};

}  // namespace

TrialReplay replay_trial(const config::Sweep& sweep, const store::StoredTrial& trial,
                         const std::string& directory, const ReadFile& read_file,
                         bool was_stopped_early) {
  TrialReplayer replayer(sweep, trial, directory, read_file);
  for (const store::StoredAttempt& attempt : trial.attempts)
    replayer.replay(attempt, &attempt == &trial.attempts.back(), was_stopped_early);
  return replayer.take();
}

std::vector<Change> recover_reports(const config::Sweep& sweep, EarlierReports earlier,
                                    const std::string& directory, const ReadFile& read_file) {
  const UnfinishedAttempt attempt = earlier.unfinished.value_or(UnfinishedAttempt());
  std::erase_if(earlier.objectives,
                [&](const MetricPoint& point) { return point.attempt == attempt.id.number; });
  AttemptReplay replay(sweep, attempt.id, std::move(earlier), os::now());
  replay.read(directory, read_file, false);
  if (replay.last.empty()) return {};
  replay.close();

  std::vector<Change> changes;
  std::map<std::string, std::vector<MetricPoint>> series;
  for (Change& change : replay.changes) {
    const auto* withdrawn = std::get_if<PointsWithdrawn>(&change);
    if (auto* reported = std::get_if<PointsReported>(&change)) {
      for (MetricPoint& point : reported->points) series[point.name].push_back(std::move(point));
    } else if (withdrawn != nullptr && !withdrawn->of_earlier) {
      series.erase(withdrawn->name);
    } else if (withdrawn != nullptr || std::holds_alternative<PointsReplaced>(change)) {
      changes.push_back(std::move(change));
    }
  }
  for (auto& [name, points] : series) {
    const AttemptReplay::Last& last = replay.last.at(name);
    const auto stored = std::ranges::find(attempt.last_points, name, &MetricPoint::name);
    if (stored != attempt.last_points.end()) {
      if (stored->kind > last.reading.kind) continue;
      if (stored->kind == last.reading.kind)
        keep_later_points(points, *stored, last.ordinal_at_gap);
      if (stored->kind < last.reading.kind) changes.emplace_back(PointsWithdrawn{attempt.id, name});
    }
    points.erase(points.begin(),
                 points.end() - std::min(std::ssize(points), driver::Readings::kMostPoints));
    changes.emplace_back(PointsReported{attempt.id, std::move(points), os::now()});
  }
  Table latest;
  for (std::string& name : replay.readings.names()) latest.emplace_back(std::move(name), Value());
  changes.emplace_back(
      MetricsSummarized{attempt.id.trial, std::move(latest), replay.readings.objectives()});
  return changes;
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
