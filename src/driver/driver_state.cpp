#include "driver/driver_state.h"

namespace winnow::driver {

DriverState::DriverState(const config::Sweep& definition, const Start& start, Ports effects)
    : sweep(definition),
      ports(std::move(effects)),
      started_at(start.time),
      now(start.time),
      fleet(sweep, start.time),
      provisioner(sweep, fleet, ports),
      claims(fleet, ports.agents),
      batch(ports.store),
      project_use(start.resume_state, start.source, batch),
      trials(start.resume_state.counts, batch),
      scheduler(std::make_unique<search::TrialScheduler>(
          search_spec(sweep), start.resume_state, start.history, &ports.store, ports.executor)),
      shutdown(sweep, start.time),
      parked(start.resume_state.parked),
      completed_outside(start.resume_state.completed_outside) {}

void DriverState::add_event(TrialEvent::Kind kind, const Attempt& attempt,
                            const AttemptEnded* end) {
  TrialEvent& event = events.emplace_back(
      TrialEvent{kind, attempt.id, attempt.params, attempt.workers[0].node_name});
  if (end == nullptr) return;
  event.state = end->state;
  event.reason = end->reason;
  event.detail = end->detail;
  event.objectives = end->objectives;
}

void DriverState::begin_shutdown(const ExitStatus& status, ShutdownPhase phase) {
  if (shutdown.begin(status, phase) && running() > 0)
    ports.observer.on_shutdown(status, phase == ShutdownPhase::kDrain, running());
}

void DriverState::on_store_error(const StoreError& error) {
  if (batch.has_failed()) return;
  batch.on_error(error);
  begin_shutdown({ExitStatus::Cause::kStoreFailed, 0, error.what()});
}

bool DriverState::disk_is_full() {
  try {
    ports.store.check_room();
    return false;
  } catch (const StoreError& error) {
    on_store_error(error);
    return true;
  }
}

void DriverState::release(const schedule::Grant& grant) {
  fleet.cluster().release(grant);
  fleet.note_change(grant.node);
  provisioner.on_freed(grant.node, now);
}

TrialId DriverState::make_trial(Candidate& candidate) {
  if (auto record = scheduler->on_start(candidate.choice, candidate.past.starts_over))
    trials.add(std::move(*record));
  return candidate.choice.trial;
}

std::shared_ptr<Attempt> DriverState::make_attempt(Candidate candidate,
                                                   schedule::Placement placement,
                                                   Seconds time) const {
  PastConfig& config = candidate.choice.config;
  const AttemptId id{candidate.choice.trial, candidate.past.attempts + 1};
  std::vector<Worker> workers;
  for (schedule::Grant& grant : placement) {
    const std::string& name = name_of(grant.node);
    workers.push_back({std::move(grant), name});
  }
  return std::make_shared<Attempt>(
      Attempt{id, candidate.past, std::move(config.params), candidate.need, std::move(workers),
              std::nullopt, time, Readings(id, sweep.objectives, std::move(candidate.earlier)),
              config.id, candidate.choice.repeat});
}

void DriverState::reopen(TrialId trial, State state, bool starts_over) {
  trials.load(trial, state);
  trials.move(trial, Stored{}, TrialReopened{trial, starts_over});
}

void DriverState::resume(const search::ResumeTrial& order) {
  const auto attempt = trials.attempt(order.trial);
  if (attempt != nullptr && attempt->pruning() != nullptr) {
    attempt->stop().pruning.reset();
    attempt->stop().was_unpruned = true;
    batch.add(TrialReopened{order.trial, false, State::kRunning});
  } else if (order.has_ended) {
    reopen(order.trial, State::kPruned, order.starts_over);
  } else {
    return;
  }
  notify({order.was_planned ? Notice::Kind::kResumed : Notice::Kind::kUnpruned, order.trial});
}

void DriverState::resume_all() {
  while (const auto order = scheduler->next_resumed()) resume(*order);
}

}  // namespace winnow::driver
