#include "driver/readings.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

namespace winnow::driver {

namespace {

Reduction reduce(std::span<const Objective> objectives, const std::vector<Point>& points) {
  Reduction reduction(objectives);
  for (const Point& point : points) reduction.add(point.name, point.step, point.value);
  return reduction;
}

}  // namespace

Readings::Readings(AttemptId attempt, std::span<const Objective> objectives, EarlierReports earlier)
    : attempt_(attempt),
      objectives_(objectives),
      reduction_(objectives),
      earlier_points_(std::move(earlier.objectives)),
      earlier_(reduce(objectives, earlier_points_)) {
  for (std::string& name : earlier.names) latest_.emplace_back(std::move(name), Value());
  changed_ = !latest_.empty();
}

bool Readings::add(const protocol::Reading& reading) {
  Series* series = series_of(reading.name);
  if (series == nullptr) return false;
  changed_ = true;
  if (std::exchange(series->ordinary, reading.ordinary) && !reading.ordinary) withdraw(*series);
  Point& point = series->last;
  ++point.ordinal;
  point.step = reading.step.value_or(static_cast<double>(point.ordinal));
  point.value = reading.value;
  latest_[series->position].second = reading.value;
  reduction_.add(reading.name, point.step, reading.value);
  if (!reading.ordinary) {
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
    const bool is_objective = std::ranges::count(objectives_, name, &Objective::metric) > 0;
    if (latest_.size() >= kMostNames && !is_objective) return nullptr;
    latest_.emplace_back(name, Value());
  }
  Series& series = series_[name];
  series.position = position;
  series.last.name = name;
  return &series;
}

void Readings::withdraw(Series& series) {
  const std::string name = series.last.name;
  std::erase_if(points_, [&](const Point& point) { return point.name == name; });
  replacements_.emplace_back(PointsWithdrawn{attempt_, name});
  reduction_.forget(name);
  const std::size_t position = series.position;
  series = {};
  series.position = position;
  series.last.name = name;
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
  const auto is_replaced = [&](const Point& point) {
    return point.step >= step && (of_all || point.name == name);
  };
  if (std::erase_if(earlier_points_, is_replaced) > 0)
    earlier_ = reduce(objectives_, earlier_points_);
}

void Readings::drain(std::vector<Change>& changes, Seconds now) {
  if (!std::exchange(changed_, false)) return;
  std::vector<Change> thinnings;
  for (auto& [name, series] : series_) {
    for (const Point* point : {&series.last, &series.lowest, &series.highest}) {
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

// Down to 60% of the limit or less, so that this is seldom done.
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
  return earlier_.values_with(reduction_);
}

bool Readings::is_inherited() const {
  return std::ranges::count(reduction_.values(), std::optional<double>()) > 0;
}

std::vector<std::string> Readings::names() const {
  std::vector<std::string> all;
  all.reserve(latest_.size());
  for (const auto& entry : latest_) all.push_back(entry.first);
  return all;
}

}  // namespace winnow::driver
