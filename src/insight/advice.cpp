#include "insight/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/number.h"
#include "base/text.h"

namespace winnow::insight {
namespace {

constexpr std::size_t kEnoughResults = 30;
constexpr std::size_t kFewestFailures = 4;

// Returns where each result lies, from 0 at the parameter's min to 1 at its max.
std::vector<double> relative_positions(const ParameterInfo& parameter,
                                       std::span<const DataPoint> results) {
  const auto scaled = [&](double x) { return parameter.log ? std::log(x) : x; };
  const double low = scaled(parameter.min.value_or(0));
  const double high = scaled(parameter.max.value_or(0));
  std::vector<double> positions;
  for (const DataPoint& result : results) {
    const Value* value = find(result.params, parameter.name);
    positions.push_back(
        value != nullptr ? (scaled(value->number().value_or(NAN)) - low) / (high - low) : NAN);
  }
  return positions;
}

// Returns whether the first position is within `reach` of the bound, and most are near it.
bool cluster_at(double bound, std::span<const double> positions, double reach) {
  const auto is_near = [&](double position) { return std::abs(position - bound) <= 0.2; };
  return std::abs(positions[0] - bound) <= reach &&
         std::ranges::count_if(positions, is_near) * 2 > std::ssize(positions);
}

struct Cause {
  std::size_t failed = 0;  // Every trial that meets the condition failed.
  std::string condition;
};

// Finds the longest run of failures from either end of a range, or the value with the most.
Cause find_cause(const ParameterInfo& parameter, std::span<const DataPoint> finished) {
  struct ValueStats {
    std::size_t failed = 0;
    bool any_other = false;
    std::string text;
  };
  std::map<std::pair<double, std::string>, ValueStats> by_value;
  bool is_numeric = true;
  for (const DataPoint& result : finished) {
    const Value* value = find(result.params, parameter.name);
    if (value == nullptr) continue;
    is_numeric = is_numeric && value->number();
    ValueStats& stats =
        by_value[{value->number().value_or(0), value->number() ? "" : canonical(*value)}];
    stats.text = value->number() ? to_text(*value) : quote(to_text(*value));
    if (const auto* real = value->get<double>()) stats.text = format_rounded(*real);
    stats.failed += result.value > 0 ? 1 : 0;
    stats.any_other = stats.any_other || result.value == 0;
  }
  Cause best;
  const auto consider = [&](std::size_t failed, std::string_view relation,
                            const ValueStats& stats) {
    if (failed > best.failed)
      best = {failed, fmt::format("{} {} {}", parameter.name, relation, stats.text)};
  };
  for (const auto& [key, stats] : by_value)
    consider(stats.any_other ? 0 : stats.failed, "=", stats);
  const auto run_from = [&](auto at, const auto& end, std::string_view relation) {
    for (std::size_t failed = 0; is_numeric && at != end && !at->second.any_other; ++at)
      consider(failed += at->second.failed, relation, at->second);
  };
  run_from(by_value.begin(), by_value.end(), "≤");
  run_from(by_value.rbegin(), by_value.rend(), "≥");
  return best;
}

}  // namespace

std::vector<std::string> advise_on_bounds(std::span<const ParameterInfo> parameters,
                                          std::span<const DataPoint> best,
                                          const Importance& importance) {
  if (best.empty() || !importance.is_reliable()) return {};
  std::vector<std::string> advice;
  for (const Importance::Share& share : importance.shares) {
    const ParameterInfo& parameter =
        *std::ranges::find(parameters, share.parameter, &ParameterInfo::name);
    if (!parameter.min || !parameter.max || share.main_effect < 0.05) continue;
    std::vector<double> positions = relative_positions(parameter, best);
    if (importance.shares.size() == 1)
      // In a grid of one parameter, only the best result can be at the bound.
      positions.resize(1);
    const double reach = parameter.is_range ? 0.05 : 0;
    const auto advise = [&](const char* bound, double value, const char* direction) {
      advice.push_back(fmt::format(
          "The best values of {} sit at its {} bound, {}. If it can go {}, widen the range.",
          parameter.name, bound, format_rounded(value), direction));
    };
    if (cluster_at(1, positions, reach)) advise("upper", parameter.max.value_or(0), "higher");
    if (cluster_at(0, positions, reach)) advise("lower", parameter.min.value_or(0), "lower");
  }
  return advice;
}

std::vector<std::string> advise_on_importance(const Importance& importance,
                                              const std::string& metric) {
  if (importance.results < kEnoughResults || importance.shares.empty()) return {};
  if (std::ranges::count(importance.shares, 0.0, &Importance::Share::total_effect) ==
      std::ssize(importance.shares)) {
    return {fmt::format("No parameter changed {}. Check that they reach the program.", metric)};
  }
  if (importance.fit < 0.1) {
    return {fmt::format(
        "The parameters do not predict {} in these trials. If it is noisy, raise search.repeats.",
        metric)};
  }
  std::vector<std::string> unimportant;
  for (const Importance::Share& share : importance.shares) {
    if (share.main_effect < 0.005 && share.total_effect < 0.02)
      unimportant.push_back(share.parameter);
  }
  if (importance.fit < 0.7 || unimportant.empty()) return {};
  const std::size_t count = unimportant.size();
  unimportant.resize(std::min<std::size_t>(count, 8));
  return {fmt::format(
      "Beside the other parameters, {}{} made little difference to {} over the ranges tried.",
      join(unimportant, ", "),
      count > unimportant.size() ? fmt::format(" and {} more", count - unimportant.size()) : "",
      metric)};
}

std::vector<std::string> advise_on_failures(std::span<const ParameterInfo> parameters,
                                            std::span<const DataPoint> finished, bool is_sample) {
  const auto failed = static_cast<std::size_t>(std::ranges::count(finished, 1, &DataPoint::value));
  if (failed < kFewestFailures || failed == finished.size()) return {};
  Cause best;
  for (const ParameterInfo& parameter : parameters) {
    if (Cause cause = find_cause(parameter, finished); cause.failed > best.failed)
      best = std::move(cause);
  }
  const double rate = static_cast<double>(failed) / static_cast<double>(finished.size());
  const double by_chance = std::pow(rate, best.failed) * 2 * static_cast<double>(parameters.size());
  if (best.failed < kFewestFailures || best.failed * 2 < failed || by_chance > 0.05) return {};
  return {fmt::format("All {} {}trials with {} failed, against {} of the other {}.",
                      format_count(static_cast<std::int64_t>(best.failed)),
                      is_sample ? "sampled " : "", best.condition,
                      format_count(static_cast<std::int64_t>(failed - best.failed)),
                      format_count(static_cast<std::int64_t>(finished.size() - best.failed)))};
}

std::vector<std::string> advise_on_budget(std::span<const double> losses, bool is_spent) {
  if (losses.size() < kEnoughResults) return {};
  const std::int64_t since = losses.end() - std::ranges::min_element(losses) - 1;
  if (since * 3 >= std::ssize(losses) * 2) {
    return {fmt::format(
        "None of the last {} improved on the best, so more of the same may gain little.",
        count_of(since, "completed trial"))};
  }
  if (!is_spent) return {};
  // The last fifth must improve by over a tenth of the earlier gap between the best and the median.
  std::vector<double> earlier(losses.begin(), losses.end() - (std::ssize(losses) / 5));
  std::ranges::sort(earlier);
  if (earlier[0] - std::ranges::min(losses) <= (earlier[earlier.size() / 2] - earlier[0]) / 10)
    return {};
  return {
      "The last fifth of the trials still improved clearly on the best. Raise --trials to go on."};
}

}  // namespace winnow::insight
