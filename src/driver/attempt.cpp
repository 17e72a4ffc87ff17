#include "driver/attempt.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow::driver {
namespace {

using protocol::Ending;

constexpr std::int64_t kMostNodeLosses = 4;

struct Fault {
  Reason reason;
  std::string detail;
};

std::string list_some(std::span<const std::string> names) {
  constexpr std::size_t kMostNamed = 20;
  return printable(join(names.first(std::min(names.size(), kMostNamed)), ", ")) +
         (names.size() > kMostNamed ? " and more" : "");
}

std::string describe_missing(const std::string& metric, const std::vector<std::string>& reported,
                             const protocol::Ended& ended, const config::Sweep& sweep) {
  const protocol::MetricRules& rules = sweep.metrics;
  std::vector<std::string> seen = ended.names_seen;
  std::string text = "exited 0 without reporting " + quote(metric);
  if (std::ranges::count(rules.patterns, metric, &protocol::Pattern::name) > 0)
    text += "; its pattern matched no number";
  if (rules.names.empty()) text += "; with tagged_only, ordinary output is not read";
  if (!ended.detail.empty()) text += "; " + printable(ended.detail);
  std::erase_if(seen, [&](const std::string& name) {
    return name == metric || name == "winnow" || name == "step" ||
           std::ranges::count(reported, name) > 0;
  });
  if (!reported.empty()) text += "; it reported " + list_some(reported);
  if (!seen.empty()) text += "; its output has " + list_some(seen);
  seen.insert(seen.end(), reported.begin(), reported.end());
  if (!seen.empty() || !ended.detail.empty()) return text + suggest(metric, seen);
  if (sweep.command.function()) return text + "; the function must return or yield it";
  return text + "; print a line such as " +
         quote(metric.find(' ') == std::string::npos ? "winnow: " + metric + "=0.25"
                                                     : "winnow: " + to_json(Table{{metric, 0.25}}));
}

std::optional<Fault> find_fault(const Attempt& attempt, const protocol::Ended& ended,
                                const config::Sweep& sweep) {
  const bool ran_well = ended.ending == Ending::kByItself && ended.exit_code == 0;
  if (!ended.transfer_problem.empty() && (ran_well || ended.ending == Ending::kNotStarted)) {
    return Fault{Reason::kTransfer, printable(ended.transfer_problem)};
  }
  if (ended.ending == Ending::kNotStarted) return Fault{Reason::kSpawn, printable(ended.detail)};
  if (ended.ending == Ending::kTimedOut) {
    return Fault{Reason::kTimeout, "ran past its trial_time of " +
                                       format_duration(sweep.limits.trial_time.value_or(0))};
  }
  if (ended.ending == Ending::kOverMemory) {
    return Fault{Reason::kMemory, fmt::format("used {} of memory, above its {}",
                                              format_size(ended.max_rss.value_or(0)),
                                              format_size(attempt.need.memory_limit.value_or(0)))};
  }
  if (ended.signal) return Fault{Reason::kSignal, "was killed by " + printable(ended.detail)};
  if (ended.exit_code != 0) {
    return Fault{Reason::kExit, fmt::format("exited with code {}", ended.exit_code.value_or(-1))};
  }
  const std::vector<std::optional<double>> values = attempt.readings.objectives();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& metric = sweep.objectives[i].metric;
    if (!values[i]) {
      return Fault{Reason::kNoMetric,
                   describe_missing(metric, attempt.readings.names(), ended, sweep)};
    }
    if (const double value = values[i].value_or(0); !std::isfinite(value)) {
      return Fault{Reason::kNotFinite,
                   fmt::format("ended with {} = {}", printable(metric), format_float(value))};
    }
  }
  return std::nullopt;
}

// Whether its end is winnow's doing, and so says nothing about the trial.
bool was_stopped(const Attempt& attempt, const protocol::Ended& ended) {
  if (ended.ending == Ending::kStopped) return attempt.told_to_stop;
  // A signal to the whole job, as CI sends, can reach a trial before our own does.
  if (ended.ending == Ending::kByItself) return attempt.maybe_signalled || attempt.lost_reports;
  return ended.ending == Ending::kTimedOut && attempt.was_held_back;
}

}  // namespace

Outcome outcome_of(const protocol::Ended& ended) {
  if (ended.ending == Ending::kLost) return Outcome::kLost;
  if (ended.ending == Ending::kStopped) return Outcome::kInterrupted;
  return ended.ending == Ending::kByItself && ended.exit_code == 0 && ended.transfer_problem.empty()
             ? Outcome::kCompleted
             : Outcome::kFailed;
}

protocol::Ended sum_up(const Attempt& attempt) {
  std::vector<const protocol::Ended*> ends;
  for (const Worker& worker : attempt.workers) {
    if (worker.ended) ends.push_back(&*worker.ended);
  }
  // A worker that loses a peer often fails before the driver has heard of that.
  const auto blame = [&](const protocol::Ended* end) {
    return std::tuple(end->ending == Ending::kLost,
                      end->ending == Ending::kStopped && attempt.told_to_stop,
                      end->worker.rank == attempt.first_to_fail);
  };
  protocol::Ended sum = **std::ranges::max_element(ends, {}, blame);
  sum.names_seen = ends[0]->names_seen;
  for (const protocol::Ended* end : ends) {
    if (end->worker == sum.worker) continue;
    sum.duration = std::max(sum.duration, end->duration);
    sum.max_rss = std::max(sum.max_rss, end->max_rss);
    if (sum.cpu_time) *sum.cpu_time += end->cpu_time.value_or(0);
  }
  return sum;
}

AttemptEnded judge(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                   Seconds now) {
  AttemptEnded result{.attempt = attempt.id,
                      .exit_code = ended.exit_code,
                      .signal = ended.signal,
                      .cpu_time = ended.cpu_time,
                      .max_rss = ended.max_rss,
                      .duration = ended.duration,
                      .at = now};
  const bool stopped = was_stopped(attempt, ended);
  const bool lost = !stopped && (ended.ending == Ending::kLost || ended.ending == Ending::kStopped);
  if (attempt.pruning) {  // even if it got to its end first, so that timing decides nothing
    result.outcome = Outcome::kPruned;
    result.state = State::kPruned;
    result.detail = attempt.pruning->why;
  } else if (attempt.cancelled && (stopped || lost)) {
    result.outcome = Outcome::kCancelled;
    result.state = State::kCancelled;
    result.detail = "winnow stop asked for it";
  } else if (stopped) {
    result.outcome = Outcome::kInterrupted;
    result.detail = "was interrupted";
  } else if (lost) {
    result.outcome = Outcome::kLost;
    result.detail = ended.detail.empty() ? "its keeper was killed" : printable(ended.detail);
    result.node_vanished = attempt.node_vanished;
    if (attempt.node_vanished && attempt.past.losses + 1 >= kMostNodeLosses) {
      result.state = State::kFailed;
      result.reason = Reason::kNodeLost;
      result.detail =
          fmt::format("lost its node {} times; the last time, {}", kMostNodeLosses, result.detail);
    }
  } else if (auto fault = find_fault(attempt, ended, sweep)) {
    const bool retry = attempt.past.failures < sweep.limits.retries && !attempt.cancelled;
    result.outcome = Outcome::kFailed;
    result.state = retry ? State::kQueued : State::kFailed;
    result.reason = fault->reason;
    const bool is_of_one = attempt.workers.size() > 1 && attempt.first_to_fail;
    result.detail = (is_of_one ? fmt::format("rank {} ", ended.worker.rank) : "") + fault->detail;
  } else {
    result.outcome = Outcome::kCompleted;
    result.state = State::kCompleted;
    for (const auto& value : attempt.readings.objectives())
      result.objectives.push_back(value.value_or(0));
  }
  return result;
}

}  // namespace winnow::driver
