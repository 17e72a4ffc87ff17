#include "html/report_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "html/document.h"
#include "html/failure_groups.h"
#include "html/short_number.h"
#include "html/trial_columns.h"
#include "html/trial_panels.h"
#include "insight/advice.h"
#include "os/host.h"
#include "terminal/ranking.h"

namespace winnow::html {
namespace {

using Trials = SweepResults::Trials;

constexpr std::size_t kMostRows = 10'000;
constexpr std::size_t kMostRowBytes = 5'000'000;
constexpr std::size_t kMostBest = 10;
constexpr std::size_t kMostListed = 50;  // Only a Pareto set can have more than the best few.
constexpr std::size_t kMostOfFront = 500;
constexpr std::size_t kMostImprovements = 500;
constexpr std::size_t kMostCurves = 200;
constexpr std::int64_t kMostCurvePoints = 100;
constexpr std::size_t kMostCurveMetrics = 4;

Trials merged(Trials trials, const Trials& more) {
  trials.insert(trials.end(), more.begin(), more.end());
  std::ranges::sort(trials);
  trials.erase(std::ranges::unique(trials).begin(), trials.end());
  return trials;
}

// Returns up to `most` items, including the first and the last.
template <class T>
std::vector<T> evenly_spaced(std::vector<T> all, std::size_t most) {
  if (all.size() <= most) return all;
  std::vector<T> kept;
  for (std::size_t i = 0; i < most; ++i) kept.push_back(all[i * (all.size() - 1) / (most - 1)]);
  return kept;
}

class ReportBuilder {
 public:
  explicit ReportBuilder(store::Reader& reader)
      : sweep_(reader, true),
        timeline_(build_timeline(sweep_.report_data(),
                                 reader.driver() ? std::optional(os::now()) : std::nullopt)),
        kept_(sweep_.select([this](TrialId trial) { return sweep_.is_listed(trial); })),
        results_(sweep_.select([this](TrialId trial) { return sweep_.has_result(trial); })),
        ranking_(reader.best(is_multi() ? std::nullopt : std::optional<std::int64_t>(kMostBest))) {
    for (std::size_t i = 0; i < objectives().size(); ++i)
      importances_.push_back(sweep_.importance(i));
    // The ranking was read later, so it may have trials that `sweep_` lacks.
    std::erase_if(ranking_, [&](const store::Ranked& ranked) {
      return ranked.trials[0].value > std::ssize(sweep_.report_data().states);
    });
  }

  Table build() {
    const store::Overview overview = sweep_.reader().overview();
    Table counts;
    for (const std::string_view state : kNames<State>)
      counts.emplace_back(state, overview.counts[from_name<State>(state).value_or(State())]);
    List goals;
    for (const Objective& one : objectives())
      goals.emplace_back(Table{{"metric", one.metric}, {"goal", name_of(one.goal)}});
    List all_columns = columns();
    List all_curves = curves(all_columns);
    Table all_panels = panels(all_columns[0]["values"].or_empty<List>());
    return {{"name", overview.metadata.name},
            {"written_at", os::now()},
            {"alive", sweep_.reader().driver().has_value()},
            {"counts", std::move(counts)},
            {"unstarted", overview.unstarted},
            {"repeats", overview.metadata.repeats},
            {"objectives", std::move(goals)},
            {"trials", kept_.size()},
            {"advice", Value::list_of(advice(overview.unstarted == 0))},
            {"best", best()},
            {"race", race()},
            {"savings", savings()},
            {"common_step", sweep_.common_step()},
            {"directory", sweep_.reader().paths().folder},
            {"panels", std::move(all_panels)},
            {"front", front()},
            {"records", best_so_far()},
            {"importance", importance()},
            {"columns", std::move(all_columns)},
            {"curves", std::move(all_curves)},
            {"timeline", timeline_.json},
            {"failures", group_failures(sweep_)}};
  }

 private:
  [[nodiscard]] const std::vector<Objective>& objectives() const { return sweep_.objectives(); }
  [[nodiscard]] bool is_multi() const { return objectives().size() > 1; }
  [[nodiscard]] double loss_of(TrialId trial) const {
    return objectives()[0].loss(sweep_.value_of(trial));
  }

  [[nodiscard]] Trials leaders(std::size_t most) const {
    Trials trials;
    for (const store::Ranked& ranked : ranking_) trials.push_back(ranked.trials[0]);
    return evenly_spaced(std::move(trials), most);
  }

  [[nodiscard]] List columns() const {
    for (std::size_t most = std::min(sweep_.trial_limit(150'000), kMostRows);; most /= 2) {
      const Trials leading =
          merged(sweep_.best(most / 20), leaders(std::max<std::size_t>(most / 20, 2)));
      const Trials trials =
          kept_.size() <= most
              ? kept_
              : merged(SweepResults::sample(kept_, most - std::min(most, leading.size())), leading);
      List all = make_columns(sweep_, trials, timeline_);
      if (most < 10 || as_script_data(all).size() <= kMostRowBytes) return all;
    }
  }

  // Those that a reader is likeliest to pick come first.
  [[nodiscard]] Table panels(const List& ids) const {
    constexpr std::size_t kMostEach = 500;
    Trials rows;
    for (const Value& id : ids) rows.push_back({id.or_empty<std::int64_t>()});
    Trials failed = rows;
    std::erase_if(failed,
                  [this](TrialId trial) { return sweep_.state_of(trial) != State::kFailed; });
    Trials trials = leaders(kMostOfFront);
    for (const Trials& more :
         {sweep_.best(kMostEach), SweepResults::sample(failed, kMostEach), rows})
      trials.insert(trials.end(), more.begin(), more.end());
    return make_panels(sweep_, trials);
  }

  [[nodiscard]] List best() const {
    List entries;
    for (const store::Ranked& ranked : evenly_spaced(ranking_, kMostListed)) {
      List scores;
      for (const auto& score : ranked.objectives)
        scores.emplace_back(List{score.mean, score.deviation, score.gain});
      List params;
      for (const auto& [name, value] : ranked.params)
        params.emplace_back(List{name, to_text(value)});
      entries.emplace_back(Table{{"trial", ranked.trials[0].value},
                                 {"scores", std::move(scores)},
                                 {"params", std::move(params)},
                                 {"is_baseline", ranked.is_baseline}});
    }
    return entries;
  }

  [[nodiscard]] Value race() const {
    List entrants;
    for (const store::Ranked& ranked : ranking_) {
      if (ranked.confirmation) entrants.emplace_back(terminal::as_object(ranked));
    }
    if (entrants.empty()) return {};
    return Table{{"lines", Value::list_of(terminal::describe_race(ranking_[0]))},
                 {"entrants", std::move(entrants)}};
  }

  [[nodiscard]] Value savings() const {
    const auto found = sweep_.reader().effort().savings;
    if (!found) return {};
    return Table{{"trials", found->trials},
                 {"steps_run", found->steps_run},
                 {"steps_in_full", found->steps_in_full}};
  }

  [[nodiscard]] Value front() const {
    if (!is_multi()) return {};
    List points;
    for (const store::Ranked& ranked : evenly_spaced(ranking_, kMostOfFront)) {
      List point{ranked.trials[0].value};
      for (const auto& score : ranked.objectives) point.emplace_back(score.mean);
      points.emplace_back(std::move(point));
    }
    return Table{{"points", std::move(points)}, {"of", ranking_.size()}};
  }

  // Returns the end time and value of each trial that was the best when it ended, and the time that
  // all trials had used by then.
  [[nodiscard]] List best_so_far() const {
    const auto end_of = [this](TrialId trial) {
      return timeline_.ends[SweepResults::position_of(trial)];
    };
    Trials by_end = results_;
    std::erase_if(by_end, [&](TrialId trial) { return std::isnan(end_of(trial)); });
    std::ranges::stable_sort(by_end, {}, end_of);
    Trials improvements;
    for (const TrialId trial : by_end) {
      if (improvements.empty() || loss_of(trial) < loss_of(improvements.back()))
        improvements.push_back(trial);
    }
    List points;
    for (const TrialId trial : evenly_spaced(std::move(improvements), kMostImprovements))
      points.emplace_back(List{short_number(end_of(trial)), sweep_.value_of(trial),
                               short_number(time_used_by(end_of(trial)))});
    return points;
  }

  // Adds up the time of all trials until that moment of the timeline.
  [[nodiscard]] double time_used_by(double moment) const {
    const List& busy = find(timeline_.json, "busy")->or_empty<List>();
    const double width =
        find(timeline_.json, "length")->number().value_or(0) / static_cast<double>(busy.size());
    double used = 0;
    for (double start = 0; const Value& slots : busy) {
      used += slots.number().value_or(0) * std::clamp(moment - start, 0.0, width);
      start += width;
    }
    return used;
  }

  [[nodiscard]] List importance() const {
    List all;
    for (const insight::Importance& one : importances_) {
      List shares;
      for (const auto& share : one.shares)
        shares.emplace_back(List{share.parameter, share.main_effect});
      all.emplace_back(Table{{"shares", std::move(shares)},
                             {"fit", one.fit},
                             {"reliable", one.is_reliable()},
                             {"results", one.results},
                             {"fewest", insight::kFewestResults}});
    }
    return all;
  }

  [[nodiscard]] List curves(const List& columns) const {
    const Trials leading = merged(sweep_.best(kMostBest), leaders(kMostBest));
    const Trials trials = merged(
        SweepResults::sample(
            sweep_.select([this](TrialId trial) { return sweep_.is_counted(trial); }), kMostCurves),
        leading);
    List all;
    for (const Value& column : columns) {
      if (column["kind"] != "objective" && column["kind"] != "metric") continue;
      bool thinned = false;
      const auto found =
          sweep_.reader().curves(trials, to_text(column["name"]), kMostCurvePoints, thinned);
      if (std::ranges::none_of(found, [](const auto& points) { return points.size() > 1; }))
        continue;
      List lines;
      for (std::size_t i = 0; i < trials.size(); ++i) {
        List points;
        for (const auto [step, value] : evenly_spaced(found[i], 2 * kMostCurvePoints))
          points.emplace_back(List{short_number(step), short_number(value)});
        if (points.empty()) continue;
        lines.emplace_back(Table{{"trial", trials[i].value},
                                 {"state", name_of(sweep_.state_of(trials[i]))},
                                 {"points", std::move(points)}});
      }
      all.emplace_back(Table{{"metric", column["name"]},
                             {"lines", std::move(lines)},
                             {"read", trials.size()},
                             {"thinned", thinned}});
      if (all.size() == kMostCurveMetrics) break;
    }
    return all;
  }

  [[nodiscard]] std::vector<std::string> advice(bool budget_is_spent) const {
    std::vector<std::string> all;
    const auto add = [&](const std::vector<std::string>& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    if (const auto older = sweep_.reader().better_outside()) {
      all.push_back(fmt::format(
          "Trial {} was better, at {}, but does not rank because it is no longer in the space.",
          older->trials[0].value, format_rounded(older->objectives[0].mean)));
    }
    if (objectives().size() == 1) {
      const Trials top = sweep_.best(std::clamp<std::size_t>(results_.size() / 10, 3, 10));
      add(insight::advise_on_bounds(
          sweep_.parameters(), sweep_.results(top, [](TrialId) { return 0; }), importances_[0]));
      const auto step = sweep_.common_step();
      add(insight::advise_on_importance(
          importances_[0],
          objectives()[0].metric + (step ? fmt::format(" at step {}", *step) : "")));
      if (!sweep_.report_data().metadata.is_grid) {
        std::vector<double> losses;
        for (const TrialId trial : results_) losses.push_back(loss_of(trial));
        add(insight::advise_on_budget(losses, budget_is_spent));
      }
      add(advise_on_ties());
    }
    if (std::ranges::count(sweep_.report_data().states, State::kFailed) == 0) return all;
    const auto is_failed = [this](TrialId trial) {
      return sweep_.state_of(trial) == State::kFailed;
    };
    const Trials finished = sweep_.select([&](TrialId trial) {
      return sweep_.is_counted(trial) &&
             (is_failed(trial) || sweep_.state_of(trial) == State::kCompleted ||
              sweep_.state_of(trial) == State::kPruned);
    });
    const Trials sample = SweepResults::sample(finished, sweep_.trial_limit(30'000));
    add(insight::advise_on_failures(sweep_.parameters(), sweep_.results(sample, is_failed),
                                    sample.size() < finished.size()));
    return all;
  }

  [[nodiscard]] std::vector<std::string> advise_on_ties() const {
    if (ranking_.size() < 2) return {};
    const auto& first = ranking_[0].objectives[0];
    const auto& second = ranking_[1].objectives[0];
    const double error = std::hypot(first.deviation.value_or(0), second.deviation.value_or(0)) /
                         std::sqrt(static_cast<double>(ranking_[0].trials.size()));
    if (std::abs(first.mean - second.mean) >= error) return {};
    return {
        fmt::format("The two best configurations differ by {:.2g}, which is less than their "
                    "standard error of {:.2g}. "
                    "More repeats could change their order.",
                    std::abs(first.mean - second.mean), error)};
  }

  SweepResults sweep_;
  Timeline timeline_;
  Trials kept_;
  Trials results_;
  std::vector<store::Ranked> ranking_;
  std::vector<insight::Importance> importances_;
};

}  // namespace

Table build_report_json(store::Reader& reader) {
  return ReportBuilder(reader).build();
}

}  // namespace winnow::html
