#include "driver/readings.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

namespace winnow::driver {

Readings::Readings(AttemptId attempt, std::span<const Objective> objectives, EarlierReports earlier)
    : attempt_(attempt),
      objectives_(objectives),
      reduction_(objectives),
      earlier_points_(std::move(earlier.objectives)),
      earlier_(reduce_attempts(objectives, earlier_points_)),
      earlier_latest_(std::move(earlier.latest)),
      follows_reports_(!earlier_points_.empty()) {
  for (std::string& name : earlier.names) latest_.emplace_back(std::move(name), Value());
  changed_ = !latest_.empty();
  const MetricPoint* start = nullptr;
  for (const MetricPoint& point : earlier_points_) {
    earlier_kinds_[point.name] = point.kind;
    if (!earlier_first_ && point.name == objectives[0].metric) earlier_first_ = point;
    if (point.name != objectives[0].metric || !std::isfinite(point.value)) continue;
    if (start == nullptr || start->attempt != point.attempt) start = &point;
    if (start->value != point.value) earlier_start_ = start->value;
    const double loss = objectives[0].loss(point.value);
    earlier_least_loss_ = std::min(earlier_least_loss_.value_or(loss), loss);
  }
}

bool Readings::accepts(const protocol::Reading& reading) const {
  const auto earlier = earlier_kinds_.find(reading.name);
  return earlier == earlier_kinds_.end() || reading.kind >= earlier->second;
}

bool Readings::add(const protocol::Reading& reading) {
  Series* series = series_of(reading.name);
  if (series == nullptr) {
    ++dropped_;
    return false;
  }
  changed_ = true;
  if (series->last.ordinal > 0 && (reading.kind > series->last.kind || reading.starts_anew))
    withdraw(*series);
  if (const auto earlier = earlier_kinds_.find(reading.name);
      earlier != earlier_kinds_.end() && reading.kind > earlier->second)
    withdraw_earlier(reading.name);
  if (reading.step) furthest_step_ = std::max(furthest_step_, reading.step);
  MetricPoint& point = series->last;
  if (!std::isfinite(series->first_value) || point.ordinal == 0)
    series->first_value = reading.value;
  ++point.ordinal;
  point.kind = reading.kind;
  point.step = reading.step.value_or(static_cast<double>(point.ordinal));
  point.value = reading.value;
  latest_[series->position].second = reading.value;
  reduction_.add(reading.name, point.step, reading.value);
  if (!reading.is_scraped()) {
    replace_earlier(*series, point.step, reading.step.has_value());
  } else if (reading.step) {
    series->least_step = std::min(series->least_step.value_or(point.step), point.step);
  } else {
    series->counted = true;
  }
  if (std::isfinite(point.value)) {
    if (series->lowest.ordinal == 0 || point.value < series->lowest.value) series->lowest = point;
    if (series->highest.ordinal == 0 || point.value > series->highest.value)
      series->highest = point;
  }
  if (point.ordinal % series->stride == 0) {
    points_.push_back(point);
    ++series->stored;
  }
  return true;
}

Readings::Series* Readings::series_of(const std::string& name) {
  if (const auto known = series_.find(name); known != series_.end()) return &known->second;
  const auto entry = std::ranges::find(latest_, name, &Table::value_type::first);
  const auto position = static_cast<std::size_t>(entry - latest_.begin());
  if (entry == latest_.end()) {
    if (latest_.size() >= kMostNames && !is_objective(name)) return nullptr;
    latest_.emplace_back(name, Value());
  }
  Series& series = series_[name];
  series.position = position;
  series.last.name = name;
  return &series;
}

void Readings::withdraw(Series& series) {
  const std::string name = series.last.name;
  std::erase_if(points_, [&](const MetricPoint& point) { return point.name == name; });
  replacements_.emplace_back(PointsWithdrawn{attempt_, name});
  reduction_.forget(name);
  const std::size_t position = series.position;
  series = {};
  series.position = position;
  series.last.name = name;
}

void Readings::withdraw_earlier(const std::string& name) {
  replacements_.emplace_back(PointsWithdrawn{attempt_, name, true});
  std::erase_if(earlier_points_, [&](const MetricPoint& point) { return point.name == name; });
  earlier_ = reduce_attempts(objectives_, earlier_points_);
  earlier_kinds_.erase(name);
}

void Readings::close() {
  for (auto& [name, series] : series_) {
    // A value from before the first stated step, as on resuming, does not start the series over.
    if (series.least_step || series.counted) {
      replace_earlier(series, series.least_step.value_or(1), false);
    }
  }
}

// A tagged step is the trial's own progress, and holds for all metrics. Any other says only where
// this metric goes on.
void Readings::replace_earlier(Series& series, double step, bool of_all) {
  std::optional<double>& from = of_all ? replaced_from_ : series.replaced_from;
  if (attempt_.number == 1 || (from && *from <= step)) return;
  from = step;
  changed_ = true;
  const std::string& name = series.last.name;
  replacements_.emplace_back(
      PointsReplaced{attempt_, of_all ? std::nullopt : std::optional(name), step});
  if (earlier_points_.empty() || objectives_[0].reduce == Reduce::kBest) return;
  const auto is_replaced = [&](const MetricPoint& point) {
    return point.step >= step && (of_all || point.name == name);
  };
  if (std::erase_if(earlier_points_, is_replaced) > 0)
    earlier_ = reduce_attempts(objectives_, earlier_points_);
}

void Readings::drain(std::vector<Change>& changes, Seconds now) {
  if (!std::exchange(changed_, false)) return;
  std::vector<Change> thinnings;
  for (auto& [name, series] : series_) {
    for (const MetricPoint* point : {&series.last, &series.lowest, &series.highest}) {
      if (point->ordinal <= series.drained || point->ordinal % series.stride == 0) continue;
      points_.push_back(*point);
      ++series.stored;
    }
    series.drained = series.last.ordinal;
    if (series.stored > kMostPoints) thin(series, thinnings);
  }
  std::ranges::move(std::exchange(replacements_, {}), std::back_inserter(changes));
  changes.emplace_back(PointsReported{attempt_, std::exchange(points_, {}), now});
  std::ranges::move(thinnings, std::back_inserter(changes));
  changes.emplace_back(MetricsSummarized{attempt_.trial, latest_, objectives()});
}

// It thins to 60% of the limit or less, so that this is seldom done.
void Readings::thin(Series& series, std::vector<Change>& thinnings) const {
  const std::int64_t count = series.last.ordinal;
  const auto least_stride = static_cast<std::uint64_t>(count / (kMostPoints * 6 / 10)) + 1;
  series.stride = static_cast<std::int64_t>(std::bit_ceil(least_stride));
  series.stored = (count / series.stride) + 3;
  thinnings.emplace_back(PointsThinned{attempt_,
                                       series.last.name,
                                       series.stride,
                                       {count, series.lowest.ordinal, series.highest.ordinal}});
}

std::vector<std::optional<double>> Readings::objectives() const {
  if (earlier_points_.empty()) return reduction_.values();
  return earlier_.then(reduction_).values();
}

bool Readings::has_been_finite() const {
  return reduction_.has_finite(0);
}

bool Readings::lacks_an_objective() const {
  return std::ranges::count(reduction_.values(), std::optional<double>()) > 0;
}

bool Readings::is_objective(const std::string& name) const {
  return std::ranges::count(objectives_, name, &Objective::metric) > 0;
}

const MetricPoint* Readings::last(const std::string& name) const {
  const auto series = series_.find(name);
  return series != series_.end() ? &series->second.last : nullptr;
}

bool Readings::repeats_the_start() const {
  const auto series = objectives_.empty() ? series_.end() : series_.find(objectives_[0].metric);
  return series != series_.end() && series->second.first_value == earlier_start_;
}

bool Readings::begins_anew_differently() const {
  const MetricPoint* first = earlier_first_ ? last(earlier_first_->name) : nullptr;
  return earlier_first_ && first != nullptr && first->ordinal == 1 &&
         first->step <= earlier_first_->step && first->value != earlier_first_->value;
}

Table Readings::latest() const {
  Table values = latest_;
  for (auto& [name, value] : values) {
    if (const Value* earlier = value.is_null() ? find(earlier_latest_, name) : nullptr)
      value = *earlier;
  }
  return values;
}

bool Readings::has_improved() const {
  if (objectives_.empty() || !reduction_.has_finite(0)) return false;
  const Series& series = series_.at(objectives_[0].metric);
  const MetricPoint& best = objectives_[0].goal == Goal::kMin ? series.lowest : series.highest;
  return !earlier_least_loss_ || objectives_[0].loss(best.value) < *earlier_least_loss_;
}

std::vector<std::string> Readings::names() const {
  std::vector<std::string> all;
  all.reserve(latest_.size());
  for (const auto& entry : latest_) all.push_back(entry.first);
  return all;
}

}  // namespace winnow::driver
