#include "driver/attempt_runner.h"

#include <algorithm>

#include "driver/faults.h"

namespace winnow::driver {
namespace {

// A node has this long after the grace period to say that a trial has ended. Its agent needs two
// seconds of that to replace a keeper that is stuck.
constexpr Seconds kTimeToReport = 4;
constexpr Seconds kRemoteTimeToReport = 10;

}  // namespace

void AttemptRunner::start(Pick pick) {
  Candidate& candidate = pick.candidate;
  const PastConfig& config = candidate.choice.config;
  if (pick.placement.empty()) {
    const TrialId trial = state_.make_trial(candidate);
    results_.rules().on_start(trial);
    results_.close({trial, State::kFailed, Reason::kUnschedulable,
                    state_.fleet.misfit(candidate.need.shape), state_.now},
                   config.id, config.params);
    return;
  }
  state_.backoff.on_start(state_.now);
  std::vector functions = launch_spec_.functions_for(candidate.need, config.params, pick.placement);
  if (Claims::is_needed(pick) || !functions.empty()) {
    for (const schedule::Grant& grant : pick.placement) state_.fleet.note_change(grant.node);
    state_.claims.make(std::move(pick), std::move(functions));
  } else {
    begin(std::move(pick), std::nullopt);
  }
}

void AttemptRunner::on_claim_answered(Claims::Answered claim) {
  if (claim.granted) {
    begin(std::move(claim.pick), claim.port);
    return;
  }
  for (const schedule::Grant& grant : claim.pick.placement) state_.release(grant);
  if (!claim.was_withdrawn) admission_.put_back(std::move(claim.pick.candidate));
}

void AttemptRunner::occupy(Attempt& attempt) {
  results_.rules().on_start(attempt.id.trial);
  attempt.is_first_on_node = state_.fleet.member(attempt.workers[0].grant.node).is_fresh;
  for (WorkerId id{attempt.id, 0}; id.rank < std::ssize(attempt.workers); ++id.rank) {
    const NodeId node = attempt.worker(id.rank).grant.node;
    state_.fleet.add_worker(node, id);
    state_.provisioner.on_used(node);
  }
  note_neighbours(attempt);
  state_.packing.on_start(attempt, state_.now);
}

void AttemptRunner::begin(Pick pick, std::optional<std::int64_t> master_port) {
  const TrialId trial = state_.make_trial(pick.candidate);
  const auto attempt =
      state_.make_attempt(std::move(pick.candidate), std::move(pick.placement), state_.now);
  occupy(*attempt);
  attempt->master_port = master_port;
  state_.trials.move(trial, Starting{attempt, launch_spec_.prepare(*attempt, state_.batch)});
  state_.add_event(TrialEvent::Kind::kStart, *attempt);
  send_ahead_.on_start(*attempt);
  early_stops_.on_start(*attempt);
}

void AttemptRunner::begin_successor(const std::shared_ptr<Attempt>& successor,
                                    std::optional<std::string> loss) {
  Worker& worker = successor->workers[0];
  worker.loss = std::move(loss);
  successor->started_at = state_.now;
  occupy(*successor);
  state_.trials.move(successor->id.trial, Running{successor},
                     AttemptBegan{successor->id, worker.node_name, state_.now});
  state_.add_event(TrialEvent::Kind::kStart, *successor);
  if (state_.shutdown.is_stopping_trials() ||
      state_.fleet.member(worker.grant.node).phase != Fleet::Phase::kReady) {
    // It began while the order to stop its predecessor was on the way.
    successor->stop().may_be_signalled = true;
    interrupt(*successor, When::kKill);
  } else {
    early_stops_.on_start(*successor);
  }
}

bool AttemptRunner::adopt(NodeId node, const protocol::HeldAttempt& held) {
  const TrialId trial = held.id.trial;
  const bool is_drawn = state_.trials.find<Drawn>(trial) != nullptr;
  if ((state_.trials.contains(trial) && !is_drawn) || state_.is_at_jobs_limit()) return false;
  auto lost = state_.ports.store.find_lost(held.id);
  if (!lost || held.fingerprint != launch_spec_.fingerprint(lost->sent_at)) return false;
  QueuedTrial& queued = lost->trial;
  Pick pick{{{state_.ports.store.recall(queued.config), queued.repeat, trial},
             queued.past,
             std::move(lost->earlier)},
            {}};
  Candidate& candidate = pick.candidate;
  if (!candidate.choice.config.in_space || state_.scheduler->is_pruned(queued.config)) return false;
  candidate.need = state_.fleet.need_of(queued.params, queued.past.alone);
  pick.placement = state_.fleet.place_on(node, candidate.need.shape, held.gpus);
  if (pick.placement.empty()) return false;
  if (is_drawn && !admission_.withdraw(trial)) {
    for (const schedule::Grant& grant : pick.placement) state_.release(grant);
    return false;
  }
  state_.trials.load(trial, State::kQueued);
  if (!is_drawn) state_.trials.move(trial, Drawn{});
  state_.scheduler->on_start(candidate.choice);
  results_.rules().on_adopted(trial);
  admission_.on_adopted(trial);
  const auto attempt =
      state_.make_attempt(std::move(candidate), std::move(pick.placement), lost->started_at);
  occupy(*attempt);
  attempt->adopted_after = lost->reports;
  attempt->is_first_on_node = false;
  // Who has run beside it is not on record.
  attempt->has_shared_node = attempt->has_shared_gpu = true;
  state_.trials.move(trial, Starting{attempt, {}}, AttemptAdopted{held.id});
  state_.add_event(TrialEvent::Kind::kAdoption, *attempt);
  return true;
}

void AttemptRunner::note_neighbours(Attempt& attempt) {
  for (const Worker& worker : attempt.workers) {
    const schedule::Grant& grant = worker.grant;
    for (const WorkerId& id : state_.fleet.member(grant.node).workers) {
      if (id.attempt == attempt.id) continue;
      Attempt& other = *state_.trials.attempt(id.attempt.trial);
      attempt.has_shared_node = other.has_shared_node = true;
      if (grant.devices.empty()) break;  // Any further ones have had a neighbour already.
      if (other.worker(id.rank).grant.devices != grant.devices) continue;
      attempt.has_shared_gpu = other.has_shared_gpu = true;
    }
  }
}

void AttemptRunner::commit() {
  TrialTable& trials = state_.trials;
  for (const TrialId trial : reporting_) {
    if (const auto attempt = trials.attempt(trial))
      attempt->readings.drain(state_.batch.changes(), state_.now);
  }
  reporting_.clear();
  for (Change& change : state_.scheduler->take_changes()) state_.batch.add(std::move(change));
  state_.batch.commit();
  state_.scheduler->on_recorded();
  if (const auto requeued = trials.on_commit()) admission_.rewind(*requeued);
  for (const auto& [node, attempt] : std::exchange(to_forget_, {}))
    state_.ports.agents.send(node, protocol::Forget{attempt});
  while (trials.count<Starting>() > 0) {
    const auto attempt = trials.all<Starting>().front().attempt;
    auto before = std::get<Starting>(trials.move(attempt->id.trial, Running{attempt}));
    if (attempt->adopted_after) {
      state_.ports.agents.send(
          attempt->workers[0].grant.node,
          protocol::Adopt{attempt->id, std::ssize(attempt->workers), state_.sweep.limits.log_size});
    }
    for (protocol::Launch& launch : before.launches) {
      const NodeId node = attempt->worker(launch.worker.rank).grant.node;
      state_.ports.agents.send(node, std::move(launch));
    }
  }
  send_ahead_.on_commit();
}

// Only the node on which a worker runs may speak for it.
Attempt* AttemptRunner::find(NodeId node, WorkerId worker) {
  const auto* running = state_.trials.find<Running>(worker.attempt.trial);
  if (running == nullptr) return nullptr;
  Attempt& attempt = *running->attempt;
  const bool runs_there = attempt.id == worker.attempt && worker.rank >= 0 &&
                          worker.rank < std::ssize(attempt.workers) &&
                          attempt.worker(worker.rank).grant.node == node &&
                          !attempt.worker(worker.rank).ended;
  return runs_there ? &attempt : nullptr;
}

void AttemptRunner::on(NodeId node, const protocol::Placed& placed) {
  Attempt* attempt = find(node, placed.worker);
  if (attempt == nullptr) return;
  attempt->worker(placed.worker.rank).cpus = placed.cpus;
  state_.fleet.note_change(node);
  state_.batch.changes().emplace_back(launch_spec_.record(*attempt, placed));
  state_.batch.expect(0, state_.now);
}

void AttemptRunner::on(NodeId node, const protocol::Reported& reported) {
  Attempt* attempt = find(node, {reported.attempt, 0});
  if (attempt == nullptr) return;
  // Nodes cannot be held back while the driver waits for their trials to end.
  if (state_.batch.is_overfull() && state_.shutdown.is_stopping_trials())
    attempt->report_flow = ReportFlow::kDropped;
  if (attempt->report_flow == ReportFlow::kDropped) return;
  Readings& readings = attempt->readings;
  reporting_.insert(attempt->id.trial);
  for (const protocol::Reading& reading : reported.readings) {
    // Its objective ends with the report that stopped it, so that timing decides nothing.
    const bool is_over = (attempt->pruning() != nullptr && !attempt->is_pausing()) ||
                         attempt->is(&Stopping::was_unpruned);
    if (!readings.accepts(reading) || (is_over && readings.is_objective(reading.name))) continue;
    if (readings.add(reading)) {
      if (reported.is_judged) early_stops_.on_report(*attempt, reading);
    } else if (readings.dropped() == 1) {
      state_.notify({.kind = Notice::Kind::kTooManyMetrics,
                     .trial = attempt->id.trial,
                     .detail = reading.name});
    }
  }
  state_.batch.expect(reported.readings.size(), state_.now);
  early_stops_.pause_trials();
}

void AttemptRunner::on(NodeId node, const protocol::Returning& returning) {
  Attempt* attempt = find(node, returning.worker);
  if (attempt == nullptr) return;
  attempt->worker(returning.worker.rank).returning = returning.size;
  state_.fleet.note_change(node);
  if (state_.shutdown.is_stopping_trials()) report_folders(*attempt);
}

void AttemptRunner::on(NodeId node, protocol::Ended ended) {
  Attempt* attempt = find(node, ended.worker);
  if (attempt == nullptr) return;
  const Fleet::Member& member = state_.fleet.member(node);
  if (attempt->adopted_after) state_.project_use.check_adopted(member, ended);
  const auto [overwritten, problem] = state_.project_use.on_end(member, ended);
  for (const std::string& path : overwritten)
    state_.notify({.kind = Notice::Kind::kOverwritten, .trial = attempt->id.trial, .detail = path});
  const auto mismatch = void_for_mismatch(ended, state_.sweep);
  end_worker(*attempt, std::move(ended));
  if (problem || mismatch) state_.begin_shutdown(problem ? *problem : *mismatch);
}

// Nothing shows whether its successor has begun, so that is taken to have, and ends alike.
void AttemptRunner::end_unheard(Attempt& attempt, protocol::Ended ended) {
  const auto successor = send_ahead_.sent_after(attempt.id);
  if (successor == nullptr) return end_worker(attempt, std::move(ended));
  ended.successor = successor->id;
  end_worker(attempt, ended);
  end_worker(*successor,
             {.worker = {successor->id, 0}, .ending = ended.ending, .detail = ended.detail});
}

// After its last worker, the attempt may be destroyed.
void AttemptRunner::end_worker(Attempt& attempt, protocol::Ended ended) {
  const WorkerId id = ended.worker;
  const Outcome outcome = outcome_of(ended);
  Worker& worker = attempt.worker(id.rank);
  if (attempt.workers.size() > 1) {
    state_.batch.add(WorkerEnded{id, outcome, ended.exit_code, ended.signal, ended.cpu_time,
                                 ended.max_rss, state_.now});
  }
  if (ended.may_be_cut_short) {
    worker.in_doubt_until = state_.now + kSignalGap;
    if (attempt.workers.size() > 1) partial_ends_in_doubt_until_ = worker.in_doubt_until;
    // Only a node that is still ours can tell of its signal.
    state_.provisioner.keep_until(worker.grant.node, worker.in_doubt_until);
  }
  state_.packing.note_sharing(attempt);
  state_.crowding.on_end(attempt, ended);
  if (const auto decision = state_.packing.on_end(attempt, ended, state_.now))
    state_.notify(*decision);
  const auto successor = send_ahead_.on_end(ended);
  const protocol::Ended& kept = worker.ended.emplace(std::move(ended));
  state_.fleet.remove_worker(worker.grant.node, id);
  if (successor == nullptr) state_.release(worker.grant);
  if (outcome != Outcome::kCompleted && !attempt.first_rank_to_fail) {
    attempt.first_rank_to_fail = id.rank;
    if (!attempt.stopping) stop_workers(attempt, When::kNow);
  }
  if (!std::ranges::all_of(attempt.workers,
                           [](const Worker& one) { return one.ended.has_value(); }))
    return;
  for (const Worker& one : attempt.workers) {
    const std::pair entry(one.grant.node, attempt.id);
    if (state_.fleet.pool_of(entry.first).engine.hold > 0 && !one.loss &&
        (to_forget_.empty() || to_forget_.back() != entry))
      to_forget_.push_back(entry);
  }
  const auto whole = state_.trials.attempt(attempt.id.trial);
  const Outcome verdict = results_.on_end(whole);
  if (successor != nullptr) begin_successor(successor, worker.loss);
  send_ahead_.on_judged(verdict, kept);
}

void AttemptRunner::stop_workers(const Attempt& attempt, When when) {
  for (std::int64_t rank = 0; rank < std::ssize(attempt.workers); ++rank) {
    const Worker& worker = attempt.worker(rank);
    if (!worker.ended && !worker.loss)
      state_.ports.agents.send(worker.grant.node, protocol::Stop{{attempt.id, rank}, when});
  }
}

void AttemptRunner::interrupt(Attempt& attempt, When when) {
  attempt.stop();
  if (is_launched(attempt)) {
    stop_workers(attempt, when);
    return;
  }
  std::optional<std::int64_t> port = attempt.master_port;
  for (const Worker& worker : attempt.workers) {
    if (attempt.adopted_after) break;  // Its node keeps the devices until it forgets the attempt.
    const protocol::Unclaim claimed{state_.fleet.gpu_ids(worker.grant),
                                    std::exchange(port, std::nullopt)};
    if (claimed.port || !claimed.gpus.empty()) state_.ports.agents.send(worker.grant.node, claimed);
  }
  abandon(attempt);
}

// Ends it without waiting to hear from its nodes.
void AttemptRunner::abandon(Attempt& attempt) {
  std::vector<protocol::Ended> ends;
  for (std::int64_t rank = 0; rank < std::ssize(attempt.workers); ++rank) {
    if (attempt.worker(rank).ended) continue;
    ends.push_back({.worker = {attempt.id, rank},
                    .ending = protocol::Ending::kStopped,
                    .duration = is_launched(attempt) ? state_.now - attempt.started_at : 0});
  }
  for (protocol::Ended& ended : ends) end_unheard(attempt, std::move(ended));
}

// An attempt that came late has not had a whole limit.
void AttemptRunner::note_limit(Attempt& attempt, Seconds since) const {
  const bool had_whole_limit = !attempt.stopping && attempt.is_first_on_node &&
                               state_.now - attempt.started_at >= (state_.now - since) / 4;
  attempt.stop().had_whole_limit = had_whole_limit;
}

void AttemptRunner::revoke_ends(const std::function<bool(NodeId)>& was_signalled, Notice notice) {
  const WorkerTest was_there = [&](const Worker& worker) {
    return state_.now <= worker.in_doubt_until && was_signalled(worker.grant.node);
  };
  for (const Running& running : state_.trials.all<Running>()) {
    if (state_.now > partial_ends_in_doubt_until_) break;
    Attempt& attempt = *running.attempt;
    if (std::ranges::none_of(attempt.workers, was_there)) continue;
    attempt.stop().may_be_signalled = true;
    stop_workers(attempt, When::kAfterSignal);
  }
  notice.count = results_.revoke(was_there);
  if (notice.count > 0) state_.notify(notice);
}

void AttemptRunner::on_node_lost(NodeId node, const std::string& why, bool was_expected) {
  std::erase_if(to_forget_, [&](const auto& entry) { return entry.first == node; });
  for (const auto& attempt : on_node(node)) {
    for (Worker& worker : attempt->workers) {
      if (worker.grant.node == node) worker.loss = "its node was lost: " + why;
    }
    if (!is_launched(*attempt)) {
      interrupt(*attempt, When::kNow);
    } else if (!was_expected) {
      attempt->node_vanished = !state_.fleet.pool_of(node).is_local() && !attempt->stopping;
      stop_workers(*attempt, When::kNow);
    }
  }
}

void AttemptRunner::mark_lost(NodeId node) {
  for (const WorkerId& worker : std::vector(state_.fleet.member(node).workers)) {
    Attempt& attempt = *state_.trials.attempt(worker.attempt.trial);
    const bool expected = attempt.stopping && !attempt.node_vanished;
    end_unheard(attempt,
                {.worker = worker,
                 .ending = expected ? protocol::Ending::kStopped : protocol::Ending::kLost,
                 .detail = attempt.worker(worker.rank).loss.value_or(""),
                 .duration = state_.now - attempt.started_at,
                 .ran_out_of = !expected && attempt.worker(worker.rank).node_ran_out_of_memory
                                   ? protocol::Memory::kHost
                                   : protocol::Memory::kNone});
  }
}

void AttemptRunner::on_node_out_of_memory(NodeId node) {
  state_.crowding.on_node_out_of_memory(node);
  for (const WorkerId& worker : state_.fleet.member(node).workers)
    state_.trials.attempt(worker.attempt.trial)->worker(worker.rank).node_ran_out_of_memory = true;
}

std::vector<std::shared_ptr<Attempt>> AttemptRunner::on_node(NodeId node) const {
  std::vector<std::shared_ptr<Attempt>> attempts;
  for (const WorkerId& worker : state_.fleet.member(node).workers) {
    const auto attempt = state_.trials.attempt(worker.attempt.trial);
    // An attempt's workers on one node are listed next to each other.
    if (attempts.empty() || attempts.back() != attempt) attempts.push_back(attempt);
  }
  return attempts;
}

// It falls to the next run to see that the processes of an abandoned attempt are gone.
void AttemptRunner::shut_down() {
  if (!state_.shutdown.is_stopping_trials()) return;
  const auto order = state_.shutdown.take_order(state_.now);
  for (const auto& attempt : state_.trials.attempts()) {
    if (order) {
      const bool launched = is_launched(*attempt);
      if (launched) report_folders(*attempt);
      interrupt(*attempt, *order);
      if (launched && state_.shutdown.phase() == ShutdownPhase::kLeave) abandon(*attempt);
    } else if (state_.now >= overdue_at(*attempt)) {
      state_.notify({Notice::Kind::kEndOverdue, attempt->id.trial});
      abandon(*attempt);
    }
  }
}

void AttemptRunner::report_folders(const Attempt& attempt) {
  for (const Worker& worker : attempt.workers) {
    if (worker.ended || state_.fleet.member(worker.grant.node).folders.directory.empty()) continue;
    if (state_.shutdown.phase() == ShutdownPhase::kLeave) {
      state_.notify({Notice::Kind::kFolderLost, attempt.id.trial, worker.node_name});
    } else if (worker.returning > 0) {
      state_.notify({.kind = Notice::Kind::kCopyingFolder,
                     .trial = attempt.id.trial,
                     .count = worker.returning});
    }
  }
}

Seconds AttemptRunner::overdue_at(const Attempt& attempt) const {
  Seconds margin = kTimeToReport;
  for (const Worker& worker : attempt.workers) {
    if (!worker.ended && worker.returning > 0) return kNever;
    if (!state_.fleet.pool_of(worker.grant.node).is_local()) margin = kRemoteTimeToReport;
  }
  return state_.shutdown.trials_end_by() + margin;
}

Seconds AttemptRunner::due() const {
  Seconds due = send_ahead_.due();
  if (!state_.shutdown.is_stopping_trials()) return due;
  for (const Running& running : state_.trials.all<Running>())
    due = std::min(due, overdue_at(*running.attempt));
  return due;
}

}  // namespace winnow::driver
