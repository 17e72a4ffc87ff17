#include "run/revise_results.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/reduction.h"
#include "run/log_replay.h"

namespace winnow::run {
namespace {

using store::Revision;
using store::StoredTrial;

// A pattern's name may be written as one key or as several.
Value pattern_of(const Value& patterns, const std::string& name) {
  for (const auto& [key, value] : patterns.or_empty<Table>()) {
    if (key == name) return value;
    if (!name.starts_with(key + ".")) continue;
    if (Value inner = pattern_of(value, name.substr(key.size() + 1)); !inner.is_null())
      return inner;
  }
  return {};
}

// Says how today's reading differs from that of the last run.
class ReadingChange {
 public:
  ReadingChange(const config::Sweep& sweep, const store::RunMetadata& last, const Value& definition)
      : before_(definition["metrics"]),
        after_(sweep.document.plain()["metrics"]),
        old_objectives_(last.objectives),
        has_new_rules_(last.reader_version != metrics::Reader::kVersion),
        has_new_requirement_(sweep.search.requirement &&
                             definition["search"]["require"] != sweep.search.requirement->text()) {
    std::vector<Objective> objectives = sweep.objectives;
    for (Objective& objective : objectives) objective.target.reset();
    has_new_objectives_ = objectives != old_objectives_;
  }

  [[nodiscard]] bool is_none() const {
    return !has_new_rules_ && !has_new_objectives_ && !has_new_requirement_ &&
           canonical(before_.or_empty<Table>()) == canonical(after_.or_empty<Table>());
  }
  [[nodiscard]] bool has_new_rules() const { return has_new_rules_; }
  [[nodiscard]] bool has_new_objectives() const { return has_new_objectives_; }
  [[nodiscard]] bool has_file() const { return !after_["file"].is_null(); }
  [[nodiscard]] bool in_file() const { return differs("file") || (has_file() && differs("step")); }
  [[nodiscard]] bool in_ordinary_output(const std::string& name) const {
    return differs("step") || (before_["tagged_only"] == true) != (after_["tagged_only"] == true) ||
           pattern_of(before_["patterns"], name) != pattern_of(after_["patterns"], name);
  }
  [[nodiscard]] bool in_reducing(std::span<const Objective> objectives, std::size_t i) const {
    return i >= old_objectives_.size() || old_objectives_[i].metric != objectives[i].metric ||
           old_objectives_[i].reduce != objectives[i].reduce ||
           old_objectives_[0].reduce != objectives[0].reduce;
  }

 private:
  [[nodiscard]] bool differs(std::string_view key) const { return before_[key] != after_[key]; }

  Value before_;
  Value after_;
  std::vector<Objective> old_objectives_;
  bool has_new_rules_;
  bool has_new_requirement_;  // It may name a metric that was not read before.
  bool has_new_objectives_ = false;
};

std::vector<MetricPoint> points_of(const std::string& name, std::vector<MetricPoint> points) {
  std::erase_if(points, [&](const MetricPoint& point) { return point.name != name; });
  return points;
}

bool is_same_point(const MetricPoint& a, const MetricPoint& b) {
  return a.ordinal == b.ordinal && a.step == b.step &&
         (a.value == b.value || (std::isnan(a.value) && std::isnan(b.value)));
}

// Works out one trial's revision.
class Reviser {
 public:
  Reviser(const config::Sweep& sweep, const ReadingChange& change, const StoredTrial& trial)
      : sweep_(sweep), change_(change), trial_(trial) {}

  Revision revise(const std::string& directory, const ReadFile& read_file) {
    if (trial_.is_restarting && !has_run_to_end()) return {trial_.state};
    if (was_stopped_early() && change_.has_new_objectives()) return run_again();
    if (!sweep_.metrics.names.empty() || change_.in_file() || has_stale_objective()) {
      replay_ = replay_trial(sweep_, trial_, directory, read_file, was_stopped_early());
    }
    std::vector<MetricPoint> points;
    ResultKinds kinds;
    for (std::size_t i = 0; i < sweep_.objectives.size(); ++i) {
      const std::string& name = sweep_.objectives[i].metric;
      const std::vector<MetricPoint> stored = points_of(name, trial_.points);
      const std::vector<MetricPoint> read = points_of(name, replay_.points);
      const bool is_read = is_stale(i) ? can_read(i) : is_worth_replacing(name);
      if (is_stale(i) && !is_read && !is_kept_as_tagged(i)) return run_again();
      if (is_read && was_stopped_early() && !is_same_curve(stored, read)) return run_again();
      if (is_read) replaced_.insert(name);
      std::ranges::copy(is_read ? read : stored, std::back_inserter(points));
      if (!points.empty()) kinds.push_back(points.back().kind);
    }
    for (const std::string& name : other_names()) {
      if (is_worth_replacing(name)) replaced_.insert(name);
    }
    Revision revision = conclude(reduce(points));
    if (revision.state == State::kCompleted) revision.kinds = std::move(kinds);
    return revision;
  }

 private:
  [[nodiscard]] bool is_stored(const std::string& name) const {
    return std::ranges::count(trial_.names, name) > 0;
  }

  [[nodiscard]] bool was_stopped_early() const {
    return trial_.state == State::kPruned ||
           (trial_.state == State::kCompleted && trial_.attempts.back().was_stopped_early);
  }

  // One that an earlier edit has queued again gets its result back if this edit finds it.
  [[nodiscard]] bool has_run_to_end() const {
    if (trial_.state == State::kFailed)
      return trial_.reason == Reason::kNoMetric || trial_.reason == Reason::kNotFinite;
    if (trial_.state == State::kCompleted) return !was_stopped_early();
    return trial_.is_restarting && trial_.attempts.back().ran_to_end;
  }

  // Before format 3, `patience` left trials pruned, and took their other repeats along.
  [[nodiscard]] bool was_pruned_by_patience() const {
    return trial_.state == State::kPruned && trial_.detail.find("had to beat") != std::string::npos;
  }

  // Replaced and thinned points are gone from the store, so another way to reduce needs the logs.
  [[nodiscard]] bool lacks_points(std::size_t objective) const {
    if (!change_.in_reducing(sweep_.objectives, objective)) return false;
    const std::vector<MetricPoint> stored =
        points_of(sweep_.objectives[objective].metric, trial_.points);
    return stored.empty() || trial_.attempts.size() > 1 ||
           stored.back().ordinal != std::ssize(stored);
  }

  // What is stored of a stale objective cannot stand.
  [[nodiscard]] bool is_stale(std::size_t objective) const {
    const std::string& name = sweep_.objectives[objective].metric;
    const auto first = std::ranges::find(trial_.points, name, &MetricPoint::name);
    const bool is_tagged = first != trial_.points.end() && first->kind == LineKind::kTagged;
    return trial_.is_restarting || change_.in_file() || lacks_points(objective) ||
           (!is_tagged && change_.in_ordinary_output(name));
  }

  [[nodiscard]] bool has_stale_objective() const {
    for (std::size_t i = 0; i < sweep_.objectives.size(); ++i) {
      if (is_stale(i)) return true;
    }
    return false;
  }

  // A metrics file outside the trial's folder may be another trial's by now.
  [[nodiscard]] bool needs_missing_file(const std::string& name) const {
    return change_.has_file() && !replay_.has_file &&
           (is_stored(name) || change_.in_file() || trial_.is_restarting);
  }

  // The last value is still there when a long log has lost its middle.
  [[nodiscard]] bool can_read(std::size_t objective) const {
    const std::string& name = sweep_.objectives[objective].metric;
    const auto last = replay_.at_end.find(name);
    const bool has_last = sweep_.objectives[0].reduce == Reduce::kLast &&
                          sweep_.objectives[objective].reduce == Reduce::kLast &&
                          last != replay_.at_end.end() && last->second.kind > LineKind::kTraining &&
                          (last->second.step || !sweep_.early_stop);
    return (replay_.is_whole || has_last) && !needs_missing_file(name);
  }

  // Formats before 3 did not store whether a point was tagged, but a part of the log can show it.
  [[nodiscard]] bool is_kept_as_tagged(std::size_t objective) const {
    const std::vector<MetricPoint> read =
        points_of(sweep_.objectives[objective].metric, replay_.points);
    return !read.empty() && read.back().kind == LineKind::kTagged && !change_.in_file() &&
           !lacks_points(objective) && is_stored(read.back().name);
  }

  [[nodiscard]] bool is_worth_replacing(const std::string& name) const {
    const bool has_changed = change_.in_file() || change_.in_ordinary_output(name);
    const bool is_found = std::ranges::count(replay_.names, name) > 0;
    const auto objective = std::ranges::find(sweep_.objectives, name, &Objective::metric);
    const bool is_objective = objective != sweep_.objectives.end();
    bool is_readable = replay_.is_whole && !needs_missing_file(name);
    if (is_objective && !replay_.is_whole) {
      // Part of a curve is worth less than the stored one, unless that has the wrong last value.
      const std::vector<MetricPoint> stored = points_of(name, trial_.points);
      is_readable = can_read(static_cast<std::size_t>(objective - sweep_.objectives.begin())) &&
                    (stored.empty() || stored.back().value != replay_.at_end.at(name).value);
    }
    return is_readable && (is_found ? !is_stored(name) || has_changed || change_.has_new_rules()
                                    : has_changed && !is_objective);
  }

  [[nodiscard]] std::set<std::string> other_names() const {
    std::set<std::string> names(replay_.names.begin(), replay_.names.end());
    names.insert(sweep_.metrics.names.begin(), sweep_.metrics.names.end());
    for (const Objective& objective : sweep_.objectives) names.erase(objective.metric);
    return names;
  }

  static bool is_same_curve(const std::vector<MetricPoint>& stored,
                            const std::vector<MetricPoint>& read) {
    if (stored.empty() || read.empty()) return stored.empty() && read.empty();
    return is_same_point(stored.front(), read.front()) && is_same_point(stored.back(), read.back());
  }

  // A mean comes from whoever saw every report, since stored points may be thinned.
  [[nodiscard]] std::vector<std::optional<double>> reduce(
      const std::vector<MetricPoint>& points) const {
    std::vector<std::optional<double>> values = reduce_attempts(sweep_.objectives, points).values();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (sweep_.objectives[i].reduce != Reduce::kMean) continue;
      if (replaced_.contains(sweep_.objectives[i].metric)) {
        values[i] = replay_.reduced[i];
      } else if (!change_.in_reducing(sweep_.objectives, i)) {
        values[i] = trial_.reduced[i];
      }
    }
    return values;
  }

  [[nodiscard]] Revision run_again() const {
    const bool had_result = has_run_to_end() || was_stopped_early();
    if (trial_.is_restarting) return {trial_.state};
    return {had_result ? State::kQueued : trial_.state, true};
  }

  [[nodiscard]] Revision conclude(const std::vector<std::optional<double>>& values) const {
    Revision revision{trial_.state};
    if (was_pruned_by_patience() && !trial_.detail.starts_with("stopped at")) return run_again();
    const bool has_ended =
        has_run_to_end() || trial_.state == State::kCompleted || was_pruned_by_patience();
    const bool lacks_one = std::ranges::count(values, std::optional<double>()) > 0;
    if (has_ended && lacks_one && (has_stale_objective() || trial_.state != State::kFailed))
      return run_again();
    if (has_ended && !lacks_one && !(values.empty() && trial_.state == State::kFailed)) {
      const bool is_finite =
          std::ranges::all_of(values, [](auto value) { return std::isfinite(value.value_or(0)); });
      revision.state = is_finite ? State::kCompleted : State::kFailed;
      if (is_finite && !values.empty()) revision.objective = values[0];
    }
    add_changes(values, revision.changes);
    return revision;
  }

  void add_changes(const std::vector<std::optional<double>>& values,
                   std::vector<Change>& changes) const {
    const AttemptId next{trial_.id, trial_.attempts.back().id.number + 1};
    Table latest;
    for (const std::string& name : trial_.names) latest.emplace_back(name, Value());
    for (const std::string& name : replaced_) {
      changes.emplace_back(PointsWithdrawn{next, name, true});
      if (!is_stored(name)) latest.emplace_back(name, Value());
    }
    std::ranges::move(changes_to(replaced_, replay_), std::back_inserter(changes));
    changes.emplace_back(MetricsSummarized{trial_.id, std::move(latest), values});
  }

  const config::Sweep& sweep_;
  const ReadingChange& change_;
  const StoredTrial& trial_;
  TrialReplay replay_;
  std::set<std::string> replaced_;
};

}  // namespace

std::function<store::Rereader(const store::RunMetadata&, const Value&)> rereader_factory(
    const config::Sweep& sweep, const std::string& directory, const ReadFile& read_file) {
  return [=, &sweep](const store::RunMetadata& last, const Value& definition) -> store::Rereader {
    const ReadingChange change(sweep, last, definition);
    if (change.is_none()) return nullptr;
    return [=, &sweep](const StoredTrial& trial) {
      return Reviser(sweep, change, trial).revise(directory, read_file);
    };
  };
}

}  // namespace winnow::run
