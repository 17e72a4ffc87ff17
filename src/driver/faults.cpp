#include "driver/faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "base/toml_text.h"

namespace winnow::driver {
namespace {

using protocol::Ending;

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

std::string describe_mismatch(const protocol::Mismatch& mismatch, TrialId trial,
                              const space::Space& space) {
  const std::string& name = mismatch.parameter;
  if (name.empty()) return printable(mismatch.text);
  const std::vector<std::string> declared = space.names();
  if (std::ranges::count(declared, name) > 0) {
    return fmt::format(
        "the function asks for {} in trial {}, which lacks it; correct its 'when', or give the "
        "baseline a value for it",
        quote(name), trial.value);
  }
  return fmt::format(
      "the function asks for {}, which the sweep does not declare{}\nAdd this line to [params], "
      "with a 'when' if only some configurations use it:\n  {} = {}",
      quote(name), suggest(name, declared), printable(toml_key({&name, 1})),
      printable(mismatch.text));
}

}  // namespace

std::optional<Fault> find_fault_in_objectives(const Attempt& attempt, const protocol::Ended& ended,
                                              const config::Sweep& sweep) {
  const std::vector<std::optional<double>> values = attempt.readings.objectives();
  if (ended.may_lack_reports && !attempt.readings.lacks_an_objective() && !values.empty())
    return Fault{Reason::kNoMetric, "has no sure result, as " + printable(ended.detail)};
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

std::optional<Fault> find_fault_in_run(const Attempt& attempt, const protocol::Ended& ended,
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
  return std::nullopt;
}

void blame_memory(std::optional<Fault>& fault, const protocol::Ended& ended) {
  if (!fault || ended.ran_out_of == protocol::Memory::kNone || ended.ending != Ending::kByItself)
    return;
  fault = {Reason::kMemory,
           fmt::format("ran out of {}memory, and {}",
                       ended.ran_out_of == protocol::Memory::kGpu ? "GPU " : "", fault->detail)};
}

std::optional<ExitStatus> void_for_mismatch(protocol::Ended& ended, const config::Sweep& sweep) {
  if (!ended.mismatch) return std::nullopt;
  ExitStatus status{ExitStatus::Cause::kMismatch, 0,
                    describe_mismatch(*ended.mismatch, ended.worker.attempt.trial, sweep.space)};
  ended.why_void = "could not run as the sweep is defined";
  return status;
}

}  // namespace winnow::driver
