#include "search/plan_budget.h"

#include <algorithm>

#include "search/flat_start.h"

namespace winnow::search {

PlanBudget::PlanBudget(const Settings& settings, const History& history,
                       const LastRungs& last_rungs, const PlanRequest& request)
    : settings_(settings),
      history_(history),
      last_rungs_(last_rungs),
      request_(request),
      costs_(history),
      flat_start_(find_flat_start(history, costs_)),
      spent_(request.steps + (request.other_trainings * costs_.training())),
      promised_(request.steps_behind) {
  const auto completed = static_cast<double>(history.count(Result::Kind::kCompleted));
  if (!knows_lengths()) spent_ = std::max(spent_, completed * costs_.training());
  for (const Observation* one : history.pending(history.all().size()))
    promised_ += promised_to(*one);
}

double PlanBudget::next_rung(double step, double length) const {
  const double first = knows_lengths() ? length / 30 : std::max(length / 12, 2.0);
  return std::max({first, 1.2 * flat_start_ * length, 2 * step});
}

double PlanBudget::rung_after_last(const Observation& running) const {
  const auto last = last_rungs_.find(running.key);
  return next_rung(last != last_rungs_.end() ? last->second : 0, costs_.length(running.point));
}

bool PlanBudget::is_at_a_rung(const Observation& running) const {
  constexpr double kNearly = 0.9;
  // A script that has reported once may do so only at its end.
  const std::size_t fewest_points = knows_lengths() ? 1 : 2;
  const double step = history_.step_of(running);
  return history_.curve_of(running).size() >= fewest_points &&
         step >= kNearly * rung_after_last(running) &&
         !is_near_the_end(step, costs_.length(running.point));
}

// A trial is looked at when its curve keeps a point, which may be a little past the rung.
double PlanBudget::promised_to(const Observation& running) const {
  const double length = costs_.length(running.point);
  const double rung = rung_after_last(running);
  const bool finishes = is_near_the_end(rung, length) || settings_.is_baseline(running.key);
  return std::max((finishes ? length : kCurveSpacing * rung) - history_.step_of(running), 0.0);
}

double PlanBudget::steps_left() const {
  constexpr double kRounding = 1e-6;
  return ((settings_.trainings.value_or(INFINITY) + kRounding) * costs_.training()) - spent_ -
         promised_;
}

double PlanBudget::share_left(double reserved) const {
  if (!request_.may_start_new) return 0;
  double share = 1;
  if (settings_.trainings)
    share = (steps_left() - reserved) / (*settings_.trainings * costs_.training());
  if (settings_.time) share = std::min(share, request_.time_left.value_or(0) / *settings_.time);
  // So few configurations get less far than a budget of steps would.
  if (counts_configurations())
    share = (1 - (static_cast<double>(history_.all().size()) /
                  static_cast<double>(settings_.configs()))) /
            2;
  return std::clamp(share, 0.0, 1.0);
}

}  // namespace winnow::search
