// What the driver does with the messages of running attempts, and with their end.
#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"
#include "driver/driver.h"

namespace winnow::driver {
namespace {

constexpr int kMostWarnings = 10;

}  // namespace

void Driver::on_message(NodeId node, protocol::NodeEvent message, Seconds now) {
  match(
      message, [&](protocol::Ready& ready) { on(node, std::move(ready), now); },
      [&](const protocol::Leaving& leaving) {
        const std::string why = printable(leaving.why);
        revoke_ends([node](NodeId other) { return other == node; },
                    fleet_.member(node).offer.name + " began leaving, as " + why, now);
        evict(node, why, now);
      },
      [&](protocol::Conditions& conditions) { fleet_.set_conditions(node, std::move(conditions)); },
      [&](const protocol::ClaimAnswer& answer) {
        if (auto claim = claims_.on_answer(node, answer, !halt_)) settle(std::move(*claim), now);
        if (!answer.import_problem.empty()) on_import_failed(node, answer.import_problem, now);
      },
      [&](const protocol::Imported& imported) { on(node, imported); },
      [&](const protocol::Placed& placed) { on(node, placed, now); },
      [&](const protocol::Reported& reported) { on(node, reported, now); },
      [&](const protocol::MetricExample& sighted) { show(sighted); },
      [&](const protocol::Warning& warning) { warn(warning); },
      [&](const protocol::Returning& returning) {
        Attempt* attempt = find(node, returning.worker);
        if (attempt == nullptr) return;
        attempt->worker(returning.worker.rank).returning = returning.size;
        fleet_.note_change(node);
        if (urgency_ >= Urgency::kTerminate) tell_of_folders(*attempt);
      },
      [&](protocol::Ended& ended) {
        if (Attempt* attempt = find(node, ended.worker))
          end_worker(*attempt, std::move(ended), now);
      },
      [](const auto& /*for_the_pool*/) {});
}

void Driver::on(NodeId node, const protocol::Placed& placed, Seconds now) {
  Attempt* attempt = find(node, placed.worker);
  if (attempt == nullptr) return;
  attempt->worker(placed.worker.rank).cpus = placed.cpus;
  fleet_.note_change(node);
  batch_.changes().emplace_back(launch_spec_.record(*attempt, placed));
  batch_.expect(0, now);
}

void Driver::on(NodeId node, const protocol::Reported& reported, Seconds now) {
  Attempt* attempt = find(node, {reported.attempt, 0});
  if (attempt == nullptr) return;
  // Nodes cannot be held back while the driver waits for their trials to end.
  if (batch_.is_overfull() && urgency_ >= Urgency::kTerminate) attempt->lost_reports = true;
  if (attempt->lost_reports) return;
  const bool was_pruned = attempt->pruning.has_value();
  for (const protocol::Reading& reading : reported.readings) {
    // Its objective ends with the report that stopped it, so that timing decides nothing.
    const bool is_over = attempt->pruning || attempt->is_reprieved;
    if (!attempt->readings.accepts(reading) ||
        (is_over && attempt->readings.is_objective(reading.name)))
      continue;
    if (attempt->readings.add(reading)) {
      if (!reported.from_file) judge_report(*attempt, reading);
    } else if (!std::exchange(attempt->dropped_a_name, true)) {
      warn({reported.attempt,
            fmt::format("it reports over {}; {} and other new ones are dropped",
                        count_of(Readings::kMostNames, "metric"), quote(reading.name))});
    }
  }
  reporting_.insert(reported.attempt.trial);
  batch_.expect(reported.readings.size(), now);
  if (attempt->pruning && !was_pruned) stop_pruned(attempt->config, reported.attempt.trial, now);
}

void Driver::show(const protocol::MetricExample& sighted) {
  const auto& [name, value, step, kind] = sighted.reading;
  if (std::ranges::count(sweep_.metrics.names, name) == 0) return;
  auto& [highest, shown] = sighted_[name];
  if (kind < highest) return;
  const char* start = shown.empty() ? "" : (kind > highest ? "instead, " : "also ");
  if (std::exchange(highest, kind) != kind) shown.clear();
  if (shown.size() == protocol::MetricExample::kMost || !shown.insert(sighted.setting).second)
    return;
  ports_.observer.notice(fmt::format("{}read {} = {}{} from trial {}'s line {}", start,
                                     printable(name), value,
                                     step ? fmt::format(" at step {}", *step) : "",
                                     sighted.attempt.trial.value, quote(sighted.line)));
}

void Driver::warn(const protocol::Warning& warning) {
  if (warning.attempt && disk_is_full()) return;
  const std::string subject =
      warning.attempt ? fmt::format("trial {}: ", warning.attempt->trial.value) : "";
  const std::string line = "warning: " + subject + printable(warning.text);
  if (!warning.attempt && std::ssize(node_warnings_) < kMostWarnings) {
    if (node_warnings_.insert(line).second) ports_.observer.notice(line);
    return;
  }
  if (++warnings_ <= kMostWarnings) {
    ports_.observer.notice(line);
    return;
  }
  if (warnings_ == kMostWarnings + 1) ports_.observer.notice("more warnings are in winnow.log");
  warnings_ = kMostWarnings + 1;
  ports_.observer.trace(line);
}

// Only the node on which a worker runs may speak for it.
Attempt* Driver::find(NodeId node, WorkerId worker) {
  const auto found = attempts_.find(worker.attempt.trial);
  if (found == attempts_.end()) return nullptr;
  Attempt& attempt = found->second;
  const bool runs_there = attempt.id == worker.attempt && attempt.launched && worker.rank >= 0 &&
                          worker.rank < std::ssize(attempt.workers) &&
                          attempt.worker(worker.rank).grant.node == node &&
                          !attempt.worker(worker.rank).ended;
  return runs_there ? &attempt : nullptr;
}

void Driver::stop_workers(const Attempt& attempt, When when) {
  for (std::int64_t rank = 0; rank < std::ssize(attempt.workers); ++rank) {
    const Worker& worker = attempt.worker(rank);
    if (worker.ended || lease_expires_at_.all().contains(worker.grant.node)) continue;
    ports_.agents.send(worker.grant.node, protocol::Stop{{attempt.id, rank}, when});
  }
}

// One that was not launched yet ends here and now.
void Driver::interrupt(Attempt& attempt, When when, Seconds now) {
  attempt.told_to_stop = true;
  if (attempt.launched) {
    stop_workers(attempt, when);
    return;
  }
  std::optional<std::int64_t> port = attempt.master_port;
  for (const Worker& worker : attempt.workers) {
    const protocol::Unclaim claimed{fleet_.gpu_ids(worker.grant),
                                    std::exchange(port, std::nullopt)};
    if (claimed.port || !claimed.gpus.empty()) ports_.agents.send(worker.grant.node, claimed);
  }
  abandon(attempt, now);
}

// Ends it without waiting to hear from its nodes.
void Driver::abandon(Attempt& attempt, Seconds now) {
  std::vector<protocol::Ended> ends;
  for (std::int64_t rank = 0; rank < std::ssize(attempt.workers); ++rank) {
    if (attempt.worker(rank).ended) continue;
    ends.push_back({.worker = {attempt.id, rank},
                    .ending = protocol::Ending::kStopped,
                    .duration = attempt.launched ? now - attempt.started_at : 0});
  }
  for (protocol::Ended& ended : ends) end_worker(attempt, std::move(ended), now);
}

// After the last worker, the attempt is no more.
void Driver::end_worker(Attempt& attempt, protocol::Ended ended, Seconds now) {
  const WorkerId id = ended.worker;
  const Outcome outcome = outcome_of(ended);
  if (attempt.workers.size() > 1) {
    batch_.add(WorkerEnded{id, outcome, ended.exit_code, ended.signal, ended.cpu_time,
                           ended.max_rss, now});
  }
  Worker& worker = attempt.worker(id.rank);
  if (ended.may_be_cut_short) note_doubtful_end(attempt, worker, now);
  worker.ended = std::move(ended);
  fleet_.remove_worker(worker.grant.node, id);
  release(worker.grant, now);
  if (outcome != Outcome::kCompleted && !attempt.first_to_fail) {
    attempt.first_to_fail = id.rank;
    if (!attempt.told_to_stop) stop_workers(attempt, When::kNow);
  }
  if (std::ranges::all_of(attempt.workers,
                          [](const Worker& one) { return one.ended.has_value(); })) {
    end_attempt(attempt, now);
  }
}

void Driver::end_attempt(Attempt& attempt, Seconds now) {
  const TrialId trial = attempt.id.trial;
  const protocol::Ended ended = sum_up(attempt);
  attempt.readings.close();
  Judgement judgement = judge(attempt, ended, sweep_, precedent_, now);
  AttemptEnded& result = judgement.ended;
  if (result.outcome == Outcome::kFailed && disk_is_full()) {
    result.outcome = Outcome::kInterrupted;
    result.state = State::kQueued;
    result.detail += ", on a full disk";
  }
  if (result.outcome == Outcome::kFailed || result.state == State::kFailed) {
    ports_.observer.failure(
        {ended.worker, sweep_.is_local() ? "" : attempt.worker(ended.worker.rank).node_name,
         attempt.params, result.detail, ended.tail, result.state == State::kQueued});
  }
  if (result.outcome == Outcome::kFailed) backoff_.on_failure(now);
  if (result.outcome == Outcome::kCompleted || result.outcome == Outcome::kPruned)
    backoff_.on_success();
  tally_.on_end(result, now - attempt.started_at);
  attempt.readings.drain(batch_.changes(), now);
  batch_.add(result);
  reporting_.erase(trial);
  RecentEnd end{std::move(attempts_.extract(trial).mapped()), ended.worker.rank, judgement, {}};
  if (result.state != State::kQueued) {
    const bool is_pruned = result.state == State::kPruned;
    const Pruning pruning = end.attempt.pruning.value_or(Pruning());
    end.conclusion =
        note_result(end.attempt.config, end.attempt.params,
                    {trial, result.state, is_pruned ? pruning.objectives : result.objectives,
                     is_pruned ? pruning.step : 0});
  }
  await_confirmation(std::move(end), now);
}

// True if that is a failure which does not count yet.
bool Driver::assign_blame(const Attempt& attempt, std::int64_t rank, const AttemptEnded& result) {
  if (fleet_.has_one_node() || attempt.cancelled) return false;
  // The node of a worker that ended early may have gone since, and its id to another.
  const auto is_still_there = [&](const Worker& worker) {
    const Fleet::Member& member = fleet_.member(worker.grant.node);
    return member.phase == Fleet::Phase::kLeaving ||
           (member.phase == Fleet::Phase::kReady && member.since <= attempt.started_at);
  };
  for (const Worker& worker : attempt.workers) {
    if (result.outcome != Outcome::kCompleted || !is_still_there(worker)) continue;
    blame_.on_success(worker.grant.node, attempt.id.trial);
  }
  const Worker& worker = attempt.worker(rank);
  return result.outcome == Outcome::kFailed && is_still_there(worker) &&
         blame_.on_failure(
             worker.grant.node,
             {attempt.id.trial, result.state == State::kFailed, result.at - attempt.started_at},
             result.at);
}

void Driver::release(const schedule::Grant& grant, Seconds now) {
  fleet_.cluster().release(grant);
  fleet_.note_change(grant.node);
  provisioner_.on_freed(grant.node, now);
  board_.note_change();
}

}  // namespace winnow::driver
