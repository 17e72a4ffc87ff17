#include "run/driver_messages.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "driver/readings.h"
#include "os/host.h"
#include "terminal/format.h"

namespace winnow::run {
namespace {

using Cause = driver::ExitStatus::Cause;

std::string indented(std::string_view text) {
  constexpr std::size_t kMostLines = 40;
  const std::vector<std::string> lines = terminal::visible_lines(text);
  std::string all;
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kMostLines)))
    all += "\n  | " + printable(line);
  return all;
}

std::string describe_failed_import(const driver::NodeProblem& node, const config::Sweep& sweep) {
  return fmt::format("cannot import {}{}:{}",
                     printable(sweep.command.function().value_or(protocol::Function()).target),
                     sweep.is_local() ? "" : " on " + node.name, indented(node.why));
}

std::string describe_targets(const config::Sweep& sweep) {
  std::vector<std::string> targets;
  for (const Objective& objective : sweep.objectives) {
    if (objective.target) targets.push_back(format_rounded(*objective.target));
  }
  return join(targets, " and ");
}

std::string describe_unusable(const driver::ExitStatus& status) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> causes;
  for (const auto& [name, why] :
       std::span(status.nodes).first(std::min(status.nodes.size(), kMostNamed)))
    causes.push_back(why.empty() ? name + " was set aside" : fmt::format("{}: {}", name, why));
  if (status.nodes.size() > kMostNamed)
    causes.push_back(fmt::format("and {} more", status.nodes.size() - kMostNamed));
  return (status.detail.empty() ? "no node can be used: "
                                : "the next trial " + status.detail + "; ") +
         join(causes, "; ");
}

std::string describe_cause(const driver::ExitStatus& status, const config::Sweep& sweep) {
  const bool has_repeats = sweep.search.repeats > 1;
  switch (status.cause) {
    case Cause::kSearchEnded: break;
    case Cause::kSpaceUsedUp: return "the space is used up";
    case Cause::kSearchTimeSpent:
      return fmt::format("the search's time of {} is spent",
                         format_duration(sweep.search.time.value_or(0)));
    case Cause::kTargetReached:
      return fmt::format("trial {}{} reached the target of {}", status.number,
                         has_repeats ? " and its repeats" : "", describe_targets(sweep));
    case Cause::kStopRequested: return "winnow stop asked for it";
    case Cause::kTimeLimit:
      return fmt::format("the time limit of {} is near, and trials get up to limits.grace to save",
                         format_duration(sweep.limits.time.value_or(0)));
    case Cause::kStoreLocked: return "sweep.db is locked";
    case Cause::kSignal: return "got " + os::signal_name(static_cast<int>(status.number));
    case Cause::kStoreFailed:
    case Cause::kMismatch:
    case Cause::kSearchGaveUp: return status.detail;
    case Cause::kImportFailed: return describe_failed_import(status.nodes.at(0), sweep);
    case Cause::kOtherCode:
      return fmt::format(
          "trials on {} read another {} than earlier trials did, so their results do not count; "
          "put that file back or set sync = true, or run again with --accept-changes",
          printable(status.nodes.at(0).name), quote(status.detail));
    case Cause::kWritesIntoData:
      return fmt::format(
          "trials open {0} for writing, and it is too large to give each its own; move it out of "
          "the project or, if all may use it in place, set shared = [{1}]",
          quote(status.detail), printable(to_json(status.detail)));
    case Cause::kTooManyFailures:
      return fmt::format("{} failed, and max_failures is {}", count_of(status.number, "trial"),
                         sweep.limits.max_failures.value_or(0));
    case Cause::kFirstTrialsFailed:
      return fmt::format("the first {} trials all failed", status.number);
    case Cause::kFailuresInARow: return fmt::format("{} trials in a row failed", status.number);
    case Cause::kKeepersKilled:
      return fmt::format("the processes that watch trial {} were killed {} times", status.number,
                         status.detail);
    case Cause::kNoUsableNode: return describe_unusable(status);
    case Cause::kNoPointPasses: return "no point passes the constraints";
    case Cause::kNoResult:
      if (sweep.search.requirement)
        return "no configuration has completed and met " + quote(sweep.search.requirement->text());
      return has_repeats
                 ? "no configuration has completed all its repeats"
                 : "no completed trial has reported " + quote(sweep.objectives.back().metric);
  }
  return "";
}

std::string describe_packing(const driver::Notice::GpuDecision& decision, const std::string& gpu) {
  using Limit = schedule::Packing::Limit;
  const auto [most, limit] = decision.packing;
  if (limit == Limit::kNone) return "gpus: trials do not use theirs, so only CPUs limit them";
  if (limit == Limit::kUnmeasurable) {
    return "gpus: the use of " + gpu +
           " cannot be measured, so it runs one trial; --gpus 0.25 runs four, and --gpus 0 none";
  }
  const std::string time = decision.utilization >= 0.01
                               ? fmt::format(" and {:.0f}% of the time", 100 * decision.utilization)
                               : "";
  return fmt::format("gpus: a trial takes up to {}{} of {}, so that runs {}{}",
                     format_size(decision.size), time, gpu,
                     most == 1 ? "one at a time" : "up to " + format_count(most) + " at once",
                     limit == Limit::kMemory ? ", for lack of memory" : "");
}

}  // namespace

std::string describe(const driver::ExitStatus& status, const config::Sweep& sweep) {
  using enum driver::ExitStatus::Completed;
  std::string why = describe_cause(status, sweep);
  if (status.completed == kSome) return why;
  return fmt::format("{}{}no trial {}has completed", why, why.empty() ? "" : ", and ",
                     status.completed == kOnlyOutsideTheSpace ? "in the space " : "");
}

std::string describe_briefly(const driver::ExitStatus& status, const config::Sweep& sweep) {
  if (status.cause == Cause::kStoreFailed) return "results cannot be stored";
  if (status.cause == Cause::kImportFailed) return "the function cannot be imported";
  if (status.cause == Cause::kMismatch) return "the sweep does not suit its program";
  if (status.code() == kExitBadInput) return "results could not be compared";
  return describe(status, sweep);
}

std::string describe(const driver::Notice& notice, const config::Sweep& sweep) {
  using enum driver::Notice::Kind;
  const auto& [kind, trial, node, detail, count, duration, gpu] = notice;
  const auto warning = [&notice](const std::string& text) {
    return fmt::format("warning: trial {}: {}", notice.trial.value, printable(text));
  };
  const auto revoked = [&notice](const std::string& event) {
    return fmt::format("{} ended just before {}, and may have been cut short; queued again",
                       count_of(notice.count, "trial"), event);
  };
  switch (kind) {
    case kPacking: return describe_packing(gpu, printable("GPU " + detail + " of " + node));
    case kRunsAlone:
      return fmt::format("trial {} {}; it runs again alone, using no retry", trial.value,
                         printable(detail));
    case kCancelling: return fmt::format("cancelling trial {}", trial.value);
    case kResumed: return fmt::format("trial {} goes on, as it now promises the most", trial.value);
    case kUnpruned:
      return fmt::format("trial {} runs again, as it was pruned by values that do not count",
                         trial.value);
    case kStartsOver: return warning("it " + detail + ", so it starts over in an empty folder");
    case kOverwritten:
      return fmt::format(
          "{} was changed in the project itself while trial {} used it; from now on trials do not "
          "see that change, and write their own. To have them use it in place, set shared = [{}]",
          quote(detail), trial.value, printable(to_json(detail)));
    case kTooManyMetrics:
      return warning(fmt::format("it reports over {}; {} and other new ones are dropped",
                                 count_of(driver::Readings::kMostNames, "metric"), quote(detail)));
    case kEndOverdue:
      return warning("its node has not said that it ended, and is not waited for any longer");
    case kFolderLost:
      return warning("there is no time to copy its folder back from " + node +
                     ", so what this attempt wrote there is lost");
    case kTrialWarning: return warning(detail);
    case kNodeWarning: return "warning: " + printable(detail);
    case kCopyingFolder:
      return fmt::format("waiting: {} of trial {} is being copied back", format_size(count),
                         trial.value);
    case kMethodChanged:
      return fmt::format("the search goes on with {}, which is quicker with this many trials",
                         detail);
    case kRevokedBySignal: return revoked("winnow was told to stop");
    case kRevokedByLeaving: return revoked(node + " began leaving, as " + detail);
    case kRevokedByLoss: return revoked(node + " was lost");
    case kImported:
      return fmt::format("imported the function on {} in {}{}", node, format_duration(duration),
                         indented(detail));
    case kImportFailed:
      return fmt::format("set aside {}: {}", node, describe_failed_import({node, detail}, sweep));
    case kNodeLost:
      return fmt::format(
          "lost {}, and with it {}: {}{}", node, count_of(count, "running trial"), detail,
          duration > 0 ? "; no second copy starts for up to " + format_duration(duration) : "");
    case kNodeCutOff:
      return fmt::format(
          "lost {}, and with it {}: {}; any that have not started elsewhere go on when it is back",
          node, count_of(count, "running trial"), detail);
    case kAdopted:
      return fmt::format("adopted {} that {} had kept", count_of(count, "trial"), node);
    case kDrained: return node + " is drained, and no longer used";
    case kNodeLeaving:
      return fmt::format("{} is leaving, as {}; stopping {} to go on elsewhere", node, detail,
                         count_of(count, "trial"));
    case kNodeSetAside:
      return "set aside " + node +
             ", where every trial fails while others succeed; its trials run again";
    case kHostUnusable: return fmt::format("cannot use {} for now: {}", node, detail);
    case kHostUsable: return node + " can be used again, and gets trials";
    case kPoolUnusable: return fmt::format("cannot get a node from {} for now: {}", node, detail);
    case kEndsNotStored: break;
  }
  return "sweep.db is locked, so the trials that ended last will run again";
}

}  // namespace winnow::run
