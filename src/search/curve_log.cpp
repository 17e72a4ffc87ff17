#include "search/curve_log.h"

#include <algorithm>
#include <cmath>

#include "model/reduction.h"

namespace winnow::search {
namespace {

constexpr Seconds kShortestPace = 1e-6;

// The last point stays only if it is far enough from the one before. Returns whether it will.
bool extend(LearningCurve& curve, CurvePoint point) {
  std::vector<CurvePoint>& points = curve.points;
  const auto last_stays = [&] {
    return points.size() < 2 ||
           points.back().step >= kCurveSpacing * points[points.size() - 2].step;
  };
  if (point.step < curve.last_step()) return false;
  const bool is_new = point.step > curve.last_step();
  if (!is_new || !last_stays()) points.pop_back();
  points.push_back(std::move(point));
  return is_new && last_stays();
}

// Returns the earliest point of the highest kind, or null if no trial has a curve.
const MetricPoint* find_start(std::span<const PastConfig> history) {
  const MetricPoint* start = nullptr;
  for (const PastConfig& past : history) {
    for (const TrialResult& trial : past.trials) {
      if (trial.curve.empty()) continue;
      const MetricPoint& first = trial.curve.front();
      if (start == nullptr ||
          std::pair(first.kind, -first.step) > std::pair(start->kind, -start->step))
        start = &first;
    }
  }
  return start;
}

double or_diverged(double loss) {
  return std::isfinite(loss) ? loss : INFINITY;
}

}  // namespace

CurveLog::CurveLog(SearchSpec spec, const ResumeState& resume_state,
                   std::span<const PastConfig> history)
    : spec_(spec), steps_(resume_state.steps), other_trainings_(resume_state.other_trainings) {
  if (const MetricPoint* start = find_start(history)) {
    kind_ = start->kind;
    offset_ = start->step <= 0 ? 1 - start->step : 0;
  }
  for (const PastConfig& past : history) {
    if (past.is_added) added_.insert(past.id);
    for (const TrialResult& trial : past.trials) {
      const LearningCurve curve = curve_of({past.id, {}, {trial}});
      if (curve.points.empty() || curve.kind != kind_) continue;
      if (trial.state == State::kCompleted) note_length(curve.last_step());
      if (trial.state != State::kQueued && trial.state != State::kRunning) continue;
      trials_[trial.trial] = {past.id, curve.last_step()};
      configs_[past.id] = {curve_of(past)};
    }
  }
}

LearningCurve CurveLog::curve_of(const PastConfig& past) const {
  LearningCurve longest;
  for (const TrialResult& trial : past.trials) {
    std::vector<MetricPoint> points = trial.curve;
    std::ranges::stable_sort(points, {}, &MetricPoint::step);
    Reduction reduction(spec_.objectives);
    LearningCurve curve{.states_steps = trial.states_steps};
    for (const MetricPoint& point : points) {
      reduction.add(point.name, point.step, point.value);
      if (point.name == spec_.objectives[0].metric) curve.kind = point.kind;
      if (!reduction.has_finite(0) || point.step + offset_ <= 0) continue;
      const std::vector<std::optional<double>> values = reduction.values();
      extend(curve,
             {point.step + offset_, losses_of({.reduced = values[0].value_or(NAN),
                                               .others = {values.begin() + 1, values.end()}})});
    }
    if (curve.last_step() > longest.last_step()) longest = std::move(curve);
  }
  return longest;
}

Losses CurveLog::losses_of(const ObjectiveReport& report) const {
  Losses losses(spec_.objectives.size(), NAN);
  losses[0] = or_diverged(spec_.objectives[0].loss(report.reduced));
  for (std::size_t i = 0; const std::optional<double>& value : report.others) {
    if (++i < losses.size() && value) losses[i] = or_diverged(spec_.objectives[i].loss(*value));
  }
  return losses;
}

void CurveLog::describe(const PastConfig& past, Result& result) const {
  result.curve = curve_of(past);
  for (const TrialResult& trial : past.trials) {
    if (trial.state != State::kCompleted || trial.duration <= 0) continue;
    if (!result.curve.points.empty() || completed_ == 0)
      result.pace = trial.duration / std::max(result.curve.last_step(), 1.0);
  }
}

void CurveLog::describe(ConfigId config, Result& result) const {
  const auto entry = configs_.find(config);
  if (entry == configs_.end()) return;
  result.curve = entry->second.curve;
  result.pace = entry->second.pace;
}

void CurveLog::on_start(const PastConfig& past, TrialId trial, bool starts_over, Seconds now) {
  const ConfigId config = past.id;
  if (past.is_added) added_.insert(config);
  Trial& entry = trials_[trial];
  if (auto expected = expected_.extract(trial)) {
    LearningCurve& curve = expected.mapped();
    if (curve.kind != kind_) curve = {};
    entry = {config, curve.last_step(), curve.states_steps};
    configs_[config].curve = std::move(curve);
  }
  if (starts_over && entry.was_stopped) price_.add(entry.step, 0);
  entry = {config, starts_over ? 0 : entry.step, entry.was_stopped && !starts_over, now};
}

// The lines that were counted so far have turned out to be other ones than those of the results.
void CurveLog::rise_to(LineKind kind) {
  kind_ = kind;
  configs_.clear();
  for (auto& [id, trial] : trials_) trial = {trial.config, 0, false, trial.started_at};
  has_voided_steps_ = has_voided_steps_ || steps_ > 0;
  unrecorded_steps_.clear();
  other_trainings_ += completed_;
  steps_ = mean_length_ = offset_ = 0;
  completed_ = 0;
  all_finite_by_.reset();
  price_ = {};
}

bool CurveLog::on_report(TrialId trial, const ObjectiveReport& report, Seconds now) {
  const auto found = trials_.find(trial);
  if (found == trials_.end() || report.kind < kind_) return false;
  if (report.kind > kind_) rise_to(report.kind);
  if (report.step + offset_ <= 0) offset_ = 1 - report.step;
  const double step = report.step + offset_;
  Trial& entry = found->second;
  Config& config = configs_[entry.config];
  count_steps(trial, entry, step);
  if (!entry.first_step) {
    entry.first_step = step;
    entry.first_report_at = now;
  } else if (step > *entry.first_step) {
    config.pace =
        std::max((now - entry.first_report_at) / (step - *entry.first_step), kShortestPace);
  }
  // Some scripts print NaN until they first validate. Where others had a value, it has diverged.
  if (report.has_been_finite && !std::exchange(entry.has_been_finite, true) &&
      config.curve.points.empty())
    all_finite_by_ = std::max(all_finite_by_.value_or(step), step);
  if (!report.has_been_finite && step < all_finite_by_.value_or(INFINITY)) return false;
  config.curve.kind = kind_;
  config.curve.states_steps = report.states_step;
  return extend(config.curve, {step, losses_of(report)});
}

void CurveLog::count_steps(TrialId id, Trial& trial, double step) {
  double from = trial.step;
  if (!trial.first_step && trial.step > 0) {
    // A new attempt that goes back has begun one report's worth of steps before its first.
    const std::vector<CurvePoint>& points = configs_[trial.config].curve.points;
    double stride = points.empty() ? step : points[0].step;
    if (points.size() > 1) stride = std::max(stride, points[1].step - points[0].step);
    if (step <= trial.step) from = std::max(step - stride, 0.0);
    if (std::exchange(trial.was_stopped, false)) price_.add(trial.step, from);
  } else if (step < trial.step) {
    return;
  }
  trial.step = step;
  if (!added_.contains(trial.config)) steps_ += step - from;
  unrecorded_steps_[id] += step - from;
}

void CurveLog::note_length(double steps) {
  mean_length_ += (steps - mean_length_) / static_cast<double>(++completed_);
}

void CurveLog::on_end(TrialId trial, State state, Seconds now) {
  expected_.erase(trial);
  const auto node = trials_.extract(trial);
  if (!node) return;
  const Trial& entry = node.mapped();
  ++ended_;
  Config& config = configs_[entry.config];
  if (entry.first_step && config.pace) {
    const double steps = config.curve.points.empty() ? 0 : config.curve.points[0].step;
    const Seconds before = entry.first_report_at - entry.started_at - (steps * *config.pace);
    startup_ =
        std::lerp(startup_, std::max(before, 0.0), std::max(0.1, 1 / static_cast<double>(ended_)));
  }
  if (state != State::kCompleted) return;
  if (entry.step > 0) {
    note_length(entry.step);
  } else if (!added_.contains(entry.config)) {
    ++other_trainings_;
  }
  if (!config.pace && (entry.step > 0 || completed_ == 0))
    config.pace = std::max((now - entry.started_at) / std::max(entry.step, 1.0), kShortestPace);
}

double CurveLog::trainings_at_most() const {
  if (completed_ == 0)
    return static_cast<double>(std::max(ended_, other_trainings_) + std::ssize(trials_));
  double steps = steps_;
  for (const auto& [id, trial] : trials_) {
    if (!added_.contains(trial.config)) steps += std::max(mean_length_ - trial.step, 0.0);
  }
  return (steps / mean_length_) + static_cast<double>(other_trainings_);
}

double CurveLog::steps_behind() const {
  double steps = 0;
  for (const auto& [id, curve] : expected_) steps += price_.steps_lost(curve.last_step());
  for (const auto& [id, trial] : trials_) {
    const auto config = configs_.find(trial.config);
    if (trial.was_stopped) {
      steps += price_.steps_lost(trial.step);
    } else if (config != configs_.end() && spec_.settings.repeats == 1) {
      steps += std::max(config->second.curve.last_step() - trial.step, 0.0);
    }
  }
  return steps;
}

std::vector<Change> CurveLog::take_changes() {
  std::vector<Change> changes;
  if (std::exchange(has_voided_steps_, false)) changes.emplace_back(StepsVoided{});
  for (const auto& [trial, steps] : std::exchange(unrecorded_steps_, {}))
    changes.emplace_back(StepsRun{trial, steps});
  return changes;
}

}  // namespace winnow::search
