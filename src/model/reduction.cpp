#include "model/reduction.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace winnow {

Reduction::Reduction(std::span<const Objective> objectives)
    : objectives_(objectives), series_(objectives.size()) {}

void Reduction::add(std::string_view metric, double step, double value) {
  constexpr std::size_t kMostRecent = 100'000;
  const auto objective = std::ranges::find(objectives_, metric, &Objective::metric);
  if (objective == objectives_.end()) return;
  const auto index = static_cast<std::size_t>(objective - objectives_.begin());
  Series& series = series_[index];
  if (std::isfinite(value) && !series.has_finite) {
    series = {.chosen = series.chosen, .has_finite = true};
  }
  ++series.count;
  series.last = value;
  series.sum += value;
  if (objectives_[0].reduce != Reduce::kBest) return;
  const std::optional<Report>& best = series_[0].chosen;
  if (objective == objectives_.begin()) {
    if (std::isfinite(value) && (!best || objective->better(value, best->value)))
      choose({step, value});
    return;
  }
  if (!series.chosen || !best || step <= best->step) series.chosen = {step, value};
  recent_.resize(series_.size());
  recent_[index].push_back({step, value});
  if (recent_[index].size() > kMostRecent) recent_[index].pop_front();
}

void Reduction::choose(Report best) {
  series_[0].chosen = best;
  for (std::size_t i = 1; i < recent_.size(); ++i) {
    if (recent_[i].empty()) continue;
    const auto after = std::ranges::upper_bound(recent_[i], best.step, {}, &Report::step);
    series_[i].chosen = after == recent_[i].begin() ? *after : *(after - 1);
  }
}

Reduction Reduction::then(const Reduction& later) const {
  Reduction all(objectives_);
  if (series_.empty()) return all;
  const std::optional<Report>& ours = series_[0].chosen;
  const std::optional<Report>& theirs = later.series_[0].chosen;
  const bool improved = theirs && (!ours || objectives_[0].better(theirs->value, ours->value));
  all.series_ = series_;
  for (std::size_t i = 0; i < series_.size(); ++i) {
    const Series& more = later.series_[i];
    Series& series = all.series_[i];
    const bool has_recent = i < recent_.size() && !recent_[i].empty();
    const bool has_later = i < later.recent_.size() && !later.recent_[i].empty();
    if (has_recent || has_later) {
      all.recent_.resize(series_.size());
      all.recent_[i] = {(has_later ? later.recent_ : recent_)[i].back()};
    }
    // Our last report counts, unless there is a later one up to the new best step.
    if (improved && has_recent) series.chosen = recent_[i].back();
    if (more.count == 0) continue;
    if (!series.has_finite) series = {.chosen = series.chosen};
    const bool is_in_time = improved && more.chosen && more.chosen->step <= theirs->step;
    series = {series.count + more.count, more.last, series.sum + more.sum,
              is_in_time || !series.chosen ? more.chosen : series.chosen,
              series.has_finite || more.has_finite};
  }
  return all;
}

void Reduction::forget(std::string_view metric) {
  for (std::size_t i = 0; i < series_.size(); ++i) {
    if (objectives_[i].metric != metric) continue;
    series_[i] = {};
    if (i < recent_.size()) recent_[i].clear();
  }
}

std::optional<double> Reduction::value(std::size_t objective) const {
  const Series& series = series_[objective];
  if (series.count == 0) return std::nullopt;
  if (series.chosen) return series.chosen->value;
  return objectives_[objective].reduce == Reduce::kMean
             ? series.sum / static_cast<double>(series.count)
             : series.last;
}

std::vector<std::optional<double>> Reduction::values() const {
  std::vector<std::optional<double>> all;
  for (std::size_t i = 0; i < series_.size(); ++i) all.push_back(value(i));
  return all;
}

Reduction reduce_attempts(std::span<const Objective> objectives,
                          std::span<const MetricPoint> points) {
  std::map<std::int64_t, Reduction> attempts;
  for (const MetricPoint& point : points) {
    attempts.try_emplace(point.attempt, objectives)
        .first->second.add(point.name, point.step, point.value);
  }
  Reduction all(objectives);
  for (const auto& [number, attempt] : attempts) all = all.then(attempt);
  return all;
}

}  // namespace winnow
