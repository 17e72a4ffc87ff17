#include "driver/judgement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "driver/crowding.h"
#include "driver/faults.h"

namespace winnow::driver {
namespace {

using protocol::Ending;

constexpr std::int64_t kMostNodeLosses = 4;
constexpr std::int64_t kMostStalls = 2;
// Past this, a trial that always runs out of processes beside others is taken to cause that itself.
constexpr std::int64_t kMostShortages = 20;

// Trials with `epochs = 3` say nothing of where one with `epochs = 8` ends. Steps may count from 0.
bool may_run_longer(const Table& params, double step, const space::Space& space) {
  constexpr double kMostSteps = 1e15;
  if (std::abs(step) > kMostSteps) return false;
  for (std::size_t i = 0; i < params.size(); ++i) {
    for (const double length : {step, step + 1}) {
      if (params[i].second.number().value_or(length) <= length) continue;
      Table shorter = params;
      const bool is_real = params[i].second.get<double>() != nullptr;
      shorter[i].second = is_real ? Value(length) : Value(std::llround(length));
      if (space.contains(shorter)) return true;
    }
  }
  return false;
}

// An attempt that exits 0 in silence may have found its work done, or only its folder in the way.
bool is_unproven(const Attempt& attempt, const config::Sweep& sweep, const Precedent& precedent) {
  const Readings& readings = attempt.readings;
  if (!readings.lacks_an_objective() || attempt.id.number == 1 || attempt.past.starts_over)
    return false;
  const std::vector<MetricPoint>& earlier = readings.earlier_points();
  if (earlier.empty()) return attempt.past.was_cut_short;
  const auto last = std::ranges::find(earlier.rbegin(), earlier.rend(), sweep.objectives[0].metric,
                                      &MetricPoint::name);
  const auto max_step = sweep.early_stop ? sweep.early_stop->max_step : std::nullopt;
  return last == earlier.rend() || !precedent.is_last_step(last->step, max_step) ||
         may_run_longer(attempt.params, last->step, sweep.space) ||
         std::ranges::count(readings.objectives(), std::optional<double>()) > 0;
}

// Stated steps decide. Without them, new files or a better value show it, unless the curve repeats.
bool has_got_further(const Attempt& attempt, const protocol::Ended& ended) {
  const Readings& readings = attempt.readings;
  if (readings.furthest_step()) return readings.furthest_step() > attempt.past.furthest_step;
  return !readings.repeats_the_start() && (ended.wrote_to_folder || readings.has_improved());
}

// An end that is winnow's doing says nothing about the trial.
bool was_stopped(const Attempt& attempt, const protocol::Ended& ended) {
  if (attempt.is(&Stopping::was_unpruned)) return true;
  if (ended.ending == Ending::kStopped) return attempt.stopping.has_value();
  // A signal to the whole job, as CI sends, can reach a trial before our own does.
  if (ended.ending == Ending::kByItself)
    return attempt.is(&Stopping::may_be_signalled) || attempt.report_flow == ReportFlow::kDropped;
  return ended.ending == Ending::kTimedOut && attempt.report_flow != ReportFlow::kFree;
}

void fail(const Attempt& attempt, const protocol::Ended& ended, const Fault& fault,
          const config::Sweep& sweep, AttemptEnded& result) {
  const bool retry =
      attempt.past.failures < sweep.limits.retries && !attempt.is(&Stopping::is_cancelled);
  result.outcome = Outcome::kFailed;
  result.state = retry ? State::kQueued : State::kFailed;
  result.reason = fault.reason;
  const bool is_of_one =
      attempt.workers.size() > 1 && attempt.first_rank_to_fail && attempt.pruning() == nullptr;
  result.detail = (is_of_one ? fmt::format("rank {} ", ended.worker.rank) : "") + fault.detail;
}

void complete(const Attempt& attempt, AttemptEnded& result) {
  result.outcome = Outcome::kCompleted;
  result.state = State::kCompleted;
  for (const auto& value : attempt.readings.objectives())
    result.objectives.push_back(value.value_or(0));
}

void judge_stopped_early(const Attempt& attempt, const Pruning& pruning,
                         const protocol::Ended& ended, const config::Sweep& sweep,
                         AttemptEnded& result) {
  result.detail = pruning.order.why;
  if (!pruning.order.has_converged) {
    result.outcome = Outcome::kPruned;
    result.state = State::kPruned;
  } else if (!ended.transfer_problem.empty()) {
    fail(attempt, ended, {Reason::kTransfer, printable(ended.transfer_problem)}, sweep, result);
  } else if (const auto fault = find_fault_in_objectives(attempt, ended, sweep)) {
    fail(attempt, ended, *fault, sweep, result);
  } else {
    complete(attempt, result);
  }
}

void judge_interrupted(const Attempt& attempt, const protocol::Ended& ended, AttemptEnded& result) {
  result.outcome = Outcome::kInterrupted;
  result.detail = "was interrupted";
  if (has_got_further(attempt, ended)) {
    result.stalls = 0;
  } else if (attempt.is(&Stopping::had_whole_limit) && !attempt.is(&Stopping::was_unpruned) &&
             ended.cpu_time && ++result.stalls >= kMostStalls) {
    result.outcome = Outcome::kFailed;
    result.state = State::kFailed;
    result.reason = Reason::kTimeout;
    result.detail =
        "had a whole time limit or walltime twice without getting further; give it more time, or "
        "have it go on from a checkpoint in $WINNOW_DIR and state its step";
  }
}

void judge_lost(const Attempt& attempt, const protocol::Ended& ended, AttemptEnded& result) {
  result.outcome = Outcome::kLost;
  result.detail = ended.detail.empty() ? "its keeper was killed" : printable(ended.detail);
  result.node_vanished = attempt.node_vanished;
  if (!attempt.node_vanished || attempt.past.losses + 1 < kMostNodeLosses) return;
  result.state = State::kFailed;
  result.reason = Reason::kNodeLost;
  result.detail =
      fmt::format("lost its node {} times; the last time, {}", kMostNodeLosses, result.detail);
}

void judge_own_end(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                   const Precedent& precedent, Judgement& judgement) {
  AttemptEnded& result = judgement.ended;
  judgement.is_in_doubt = ended.may_be_cut_short && !attempt.is(&Stopping::is_cancelled);
  auto fault = find_fault_in_run(attempt, ended, sweep);
  judgement.must_start_over = !fault && is_unproven(attempt, sweep, precedent);
  if (!fault) fault = find_fault_in_objectives(attempt, ended, sweep);
  blame_memory(fault, ended);
  if (fault && attempt.past.was_paused && attempt.readings.lacks_an_objective() &&
      !judgement.must_start_over) {
    // The script may only have found its own files in the way.
    judgement.must_start_over = true;
    result.outcome = Outcome::kInterrupted;
    result.detail = "could not go on in its folder (" + fault->detail + ")";
  } else if (judgement.must_start_over) {
    result.outcome = Outcome::kInterrupted;
    result.detail =
        "reported no objective, and nothing shows that an earlier attempt got to the end";
  } else if (fault) {
    fail(attempt, ended, *fault, sweep, result);
  } else {
    complete(attempt, result);
  }
}

}  // namespace

Outcome outcome_of(const protocol::Ended& ended) {
  if (ended.ending == Ending::kLost) return Outcome::kLost;
  if (ended.ending == Ending::kStopped || ended.ending == Ending::kShortage)
    return Outcome::kInterrupted;
  if (!ended.why_void.empty()) return Outcome::kInterrupted;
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
  const auto priority = [&](const protocol::Ended* end) {
    return std::tuple(end->ending == Ending::kLost,
                      end->ending == Ending::kStopped && attempt.stopping,
                      end->worker.rank == attempt.first_rank_to_fail);
  };
  protocol::Ended sum = **std::ranges::max_element(ends, {}, priority);
  sum.names_seen = ends[0]->names_seen;
  sum.may_lack_reports = ends[0]->may_lack_reports;
  sum.pruned_itself = ends[0]->pruned_itself;
  for (const protocol::Ended* end : ends) {
    if (end->worker == sum.worker) continue;
    sum.duration = std::max(sum.duration, end->duration);
    sum.max_rss = std::max(sum.max_rss, end->max_rss);
    sum.may_be_cut_short = sum.may_be_cut_short || end->may_be_cut_short;
    sum.wrote_to_folder = sum.wrote_to_folder || end->wrote_to_folder;
    if (sum.why_void.empty()) sum.why_void = end->why_void;
    sum.ran_out_of = std::max(sum.ran_out_of, end->ran_out_of);
    sum.may_have_lacked = std::max(sum.may_have_lacked, end->may_have_lacked);
    if (sum.cpu_time) *sum.cpu_time += end->cpu_time.value_or(0);
  }
  // The first worker is the one that reports. If its end was not heard, its last reports may not
  // have been either, which an attempt without a CPU time tells the next one.
  if (!ends[0]->cpu_time) sum.cpu_time.reset();
  return sum;
}

Judgement judge(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                const Precedent& precedent, Seconds now) {
  Judgement judgement{
      {.attempt = attempt.id,
       .exit_code = ended.exit_code,
       .signal = ended.signal,
       .cpu_time = ended.cpu_time,
       .max_rss = ended.max_rss,
       .duration = ended.duration,
       .at = now,
       .stalls = attempt.past.stalls,
       .furthest_step = std::max(attempt.past.furthest_step, attempt.readings.furthest_step())},
      // Another repeat may have got it pruned again while it was being stopped.
      attempt.is(&Stopping::was_unpruned) && attempt.pruning() == nullptr};
  AttemptEnded& result = judgement.ended;
  const bool stopped = was_stopped(attempt, ended);
  const bool lost = !stopped && (ended.ending == Ending::kLost || ended.ending == Ending::kStopped);
  result.next_runs = how_to_run_again(attempt, ended);
  if (!ended.why_void.empty()) {
    result.outcome = Outcome::kInterrupted;
    result.detail = printable(ended.why_void);
    judgement.must_start_over = true;
  } else if (const Pruning* pruning = attempt.pruning()) {
    // A pruning stands even if the trial got to its end first, so that timing decides nothing.
    judge_stopped_early(attempt, *pruning, ended, sweep, result);
  } else if (attempt.is(&Stopping::is_cancelled) && (stopped || lost)) {
    result.outcome = Outcome::kCancelled;
    result.state = State::kCancelled;
    result.detail = kCancelledByUser;
    judgement.must_start_over = false;
  } else if (stopped) {
    judge_interrupted(attempt, ended, result);
  } else if (result.next_runs != Alone::kNo) {
    result.outcome = Outcome::kInterrupted;
    result.detail = describe_crowding(ended);
  } else if (lost && ended.ran_out_of != protocol::Memory::kNone) {
    fail(attempt, ended, {Reason::kMemory, "ran out of memory, alone on its node"}, sweep, result);
  } else if (lost) {
    judge_lost(attempt, ended, result);
    // A signal to the whole job may have reached its keeper before its agent.
    judgement.is_in_doubt =
        ended.ending == Ending::kStopped && ended.may_be_cut_short && !attempt.node_vanished;
  } else if (ended.ending == Ending::kShortage &&
             (!ended.cpu_time || attempt.id.number <= kMostShortages)) {
    result.outcome = Outcome::kInterrupted;
    result.detail = "its node was short of resources: " + printable(ended.detail);
  } else {
    judge_own_end(attempt, ended, sweep, precedent, judgement);
  }
  return judgement;
}

}  // namespace winnow::driver
