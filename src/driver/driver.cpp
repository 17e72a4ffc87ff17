// The driver's passes, and the starting of trials.
#include "driver/driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace winnow::driver {
namespace {

constexpr int kMostStartsPerPass = 256;

}  // namespace

Driver::Driver(const config::Sweep& sweep, const Start& start, Ports ports)
    : sweep_(sweep),
      ports_(std::move(ports)),
      trials_lock_(start.trials_lock),
      started_at_(start.time),
      fleet_(sweep, start.time),
      provisioner_(sweep, fleet_, ports_),
      admission_(sweep, start.resume_state, ports_, fleet_),
      claims_(fleet_, ports_.agents),
      launch_spec_(sweep, fleet_, start.directory),
      batch_(ports_.ledger),
      rules_(sweep, start.resume_state, start.time),
      scoreboard_(sweep, start.history),
      method_(sweep.search.method),
      tally_(start.resume_state, sweep.objectives),
      board_(ports_.observer),
      precedent_(start.resume_state.precedent),
      unvalidated_(start.resume_state.unvalidated),
      completed_outside_(start.resume_state.completed_outside),
      time_recorded_at_(start.time) {
  for (const PastConfig& past : start.history) {
    admission_.observe(past.params, scoreboard_.conclude(past.trials).result);
    admission_.note_dropped_repeats(past);
  }
  if (start.earlier_leases.empty() || start.resume_state.counts[State::kQueued] == 0) return;
  earlier_leases_ = start.earlier_leases;
  held_trials_ = start.resume_state.counts[State::kQueued];
  admission_.hold_earlier(true);
}

void Driver::on_request(const StopRequest& request) {
  if (request.kind == StopRequest::Kind::kCancel) {
    to_cancel_.insert(request.trial);
  } else {
    halt({kExitPaused, "winnow stop asked for it"},
         request.kind == StopRequest::Kind::kDrain ? Urgency::kDrain : Urgency::kTerminate);
  }
}

Seconds Driver::advance(Seconds now) {
  if (verdict_) return kNever;
  advanced_at_ = now;
  confirm_due(urgency_ >= Urgency::kKill || store_failed_ ? kNever : now);
  if (admission_.release_delayed(now)) board_.note_change();
  if (auto reason = rules_.check(now)) {
    if (reason->exit_code == kExitPaused && urgency_ < Urgency::kTerminate) {
      for (auto& [trial, attempt] : attempts_) note_limit(attempt, started_at_, now);
    }
    stop(std::move(*reason));
  }
  if (now >= rules_.deadlines().kill) urgency_ = std::max(urgency_, Urgency::kKill);
  if (now >= rules_.deadlines().leave) urgency_ = Urgency::kLeave;
  stop_attempts(now);
  watch_nodes(now);
  const bool more_to_do = work(now);
  if (halt_ || !(more_to_do || batch_.locked_since())) provision(now);
  stop_attempts(now);
  if (!more_to_do) conclude(now);
  if (verdict_) return kNever;
  hold_back(batch_.is_overfull() && urgency_ < Urgency::kTerminate);
  if (now >= board_.due()) post_status(now);
  return more_to_do ? now : next_due(now);
}

Seconds Driver::next_due(Seconds now) const {
  const Deadlines& deadlines = rules_.deadlines();
  Seconds next = std::min({board_.due(), evict_at_.first(), lease_expires_at_.first(),
                           urgency_ < Urgency::kKill ? deadlines.kill : deadlines.leave});
  for (const EarlierLease& lease : earlier_leases_) next = std::min(next, lease.lease_expires_at);
  if (!recent_ends_.empty())
    next = std::min(next, urgency_ >= Urgency::kKill ? now : recent_ends_.front().due);
  next = std::min(next, admission_.next_release());
  if (backoff_.next_start() > now) next = std::min(next, backoff_.next_start());
  for (auto at = attempts_.begin(); stopped_at_ != kNever && at != attempts_.end(); ++at)
    next = std::min(next, overdue_at(at->second));
  if (!store_failed_) next = std::min(next, batch_.due());
  if (!batch_.locked_since()) next = std::min(next, provisioner_.scale_due());
  if (!batch_.locked_since() && !store_failed_)
    next = std::min({next, blame_.due(), witness_awaited_until_});
  if (urgency_ < Urgency::kTerminate) {
    next = std::min({next, rules_.next_check(), provisioner_.reconnect_due()});
  }
  if (sweep_.search.time && !halt_) {
    next = std::min(next, now + std::clamp(*sweep_.search.time / 100, 1.0, 60.0));
  }
  return next;
}

void Driver::post_status(Seconds now) {
  std::optional<Seconds> earlier_trials_end;
  for (const EarlierLease& lease : earlier_leases_) {
    earlier_trials_end = std::max(earlier_trials_end.value_or(0), lease.lease_expires_at);
  }
  board_.post({.fleet = fleet_,
               .attempts = attempts_,
               .lease_expires_at = lease_expires_at_,
               .next = has_trials_to_start() ? admission_.next_shape() : std::nullopt,
               .jobs_limit = is_at_jobs_limit() ? sweep_.limits.jobs : std::nullopt,
               .locked_since = batch_.locked_since(),
               .stopping = halt_ ? std::optional(halt_->why) : std::nullopt,
               .earlier_trials_end = earlier_trials_end,
               .pool_troubles = provisioner_.troubles(),
               .excluded = admission_.is_searching() ? admission_.search().excluded() : 0,
               .choosing = admission_.search().is_waiting(),
               .started_at = started_at_,
               .next_start = backoff_.next_start(),
               .delayed = admission_.delayed()},
              progress(now), fleet_.take_changes(), now);
}

void Driver::hold_back(bool held) {
  if (std::exchange(holding_back_, held) == held) return;
  for (NodeId node; node.index() < fleet_.members().size(); ++node.value) {
    const Fleet::Phase phase = fleet_.member(node).phase;
    if (phase == Fleet::Phase::kReady || phase == Fleet::Phase::kLeaving) {
      ports_.agents.send(node, protocol::Backpressure{held});
    }
  }
  for (auto& [trial, attempt] : attempts_) attempt.was_held_back = attempt.was_held_back || held;
}

// All that uses the ledger. True if there is more of it to do at once.
bool Driver::work(Seconds now) {
  if (store_failed_ || (batch_.locked_since() && now < batch_.due())) return false;
  try {
    // First for the nodes that must get no more trials, then for the evidence that may be missing.
    bool more = review_nodes(true, now);
    if (batch_.locked_since() || admission_.awaits_commit()) commit(now);
    for (const TrialId trial : std::set(to_cancel_)) cancel(trial, now);
    more = more || admit(now);
    more = review_nodes(is_evidence_coming(more, now), now) || more;
    more = more || admission_.awaits_commit();
    record_time(now);
    if (now >= batch_.due()) commit(now);
    return more;
  } catch (const StoreLocked&) {
    batch_.note_locked(now);
    board_.note_change();
  } catch (const StoreError& error) {
    fail_store(error);
  }
  return false;
}

bool Driver::admit(Seconds now) {
  for (int count = 0; count < kMostStartsPerPass; ++count) {
    if (halt_ || is_at_jobs_limit() || now < backoff_.next_start() || may_end_soon()) return false;
    auto pick = admission_.next();
    if (!pick) {
      const search::Search& search = admission_.search();
      if (search.excluded() > 0 || search.is_waiting()) board_.note_change();
      return admission_.is_searching();
    }
    tell_of_method();
    board_.note_change();
    if (pick->placement.empty()) {
      reject(std::move(pick->candidate), now);
      return true;  // the rules may have something to say about that
    }
    backoff_.on_start(now);
    std::vector functions =
        launch_spec_.functions_for(pick->candidate.need, pick->candidate.params, pick->placement);
    if (Claims::is_needed(*pick) || !functions.empty()) {
      claims_.make(std::move(*pick), std::move(functions));
    } else {
      start(std::move(*pick), std::nullopt, now);
    }
  }
  return true;
}

TrialId Driver::enrol(Candidate& candidate) {
  if (auto admitted = admission_.admit(candidate)) {
    batch_.add(std::move(*admitted));
    ++tally_.counts()[State::kQueued];
  }
  const TrialId trial = candidate.trial.value_or(TrialId());
  rules_.on_start(trial);
  scoreboard_.on_start(candidate.config.value_or(ConfigId()), trial, candidate.siblings,
                       candidate.past.starts_over);
  return trial;
}

void Driver::start(Pick pick, std::optional<std::int64_t> master_port, Seconds now) {
  Candidate& candidate = pick.candidate;
  const AttemptId id{enrol(candidate), candidate.past.attempts + 1};
  std::vector<Worker> workers;
  for (schedule::Grant& grant : pick.placement) {
    fleet_.add_worker(grant.node, {id, std::ssize(workers)});
    provisioner_.on_used(grant.node);
    const std::string& name = fleet_.member(grant.node).offer.name;
    workers.push_back({std::move(grant), name});
  }
  const ConfigId config = candidate.config.value_or(ConfigId());
  const auto [entry, is_new] = attempts_.emplace(
      id.trial,
      Attempt{id, candidate.past, std::move(candidate.params), candidate.need, std::move(workers),
              master_port, now, Readings(id, sweep_.objectives, std::move(candidate.earlier)),
              config, candidate.repeat});
  ensure(is_new, "a trial runs once at a time");
  entry->second.has_reported_before = !entry->second.readings.earlier_points().empty();
  entry->second.is_first_on_node = fleet_.member(entry->second.workers[0].grant.node).is_fresh;
  launch_spec_.prepare(entry->second, unlaunched_, batch_.changes());
  batch_.hurry();
  tally_.counts().move(State::kQueued, State::kRunning);
  if (scoreboard_.is_pruned(config)) {
    admission_.drop_repeats(config);
    entry->second.pruning = {"stopped with another repeat of its configuration"};
    interrupt(entry->second, When::kNow, now);
  }
}

void Driver::reject(Candidate candidate, Seconds now) {
  const TrialId trial = enrol(candidate);
  const std::string why = fleet_.misfit(candidate.need.shape);
  batch_.add(TrialClosed{trial, State::kFailed, Reason::kUnschedulable, why, now});
  tally_.counts().move(State::kQueued, State::kFailed);
  rules_.on_end(trial, Outcome::kFailed, State::kFailed);
  note_result(candidate.config.value_or(ConfigId()), candidate.params, {trial, State::kFailed});
  ports_.observer.failure({{{trial, 0}}, "", candidate.params, why, "", false});
}

void Driver::settle(Claims::Settled claim, Seconds now) {
  if (claim.granted) {
    start(std::move(claim.pick), claim.port, now);
    return;
  }
  for (const schedule::Grant& grant : claim.pick.placement) release(grant, now);
  admission_.put_back(std::move(claim.pick.candidate));
}

void Driver::cancel(TrialId trial, Seconds now) {
  if (claims_.has(trial)) return;  // about to start, and left for a later pass
  confirm_now(trial);
  if (const auto running = attempts_.find(trial); running != attempts_.end()) {
    Attempt& attempt = running->second;
    if (!attempt.launched) commit(now);
    attempt.cancelled = true;
    interrupt(attempt, When::kNow, now);
    ports_.observer.notice(fmt::format("cancelling trial {}", trial.value));
  } else if (const auto queued = ports_.ledger.next_queued(TrialId{trial.value - 1});
             admission_.withdraw(trial)) {
    if (queued && queued->id == trial)
      note_result(queued->config, queued->params, {trial, State::kCancelled});
    batch_.add(TrialClosed{trial, State::kCancelled, {}, "winnow stop asked for it", now});
    tally_.counts().move(State::kQueued, State::kCancelled);
    board_.note_change();
  }
  to_cancel_.erase(trial);
}

void Driver::commit(Seconds now) {
  for (const TrialId trial : std::exchange(reporting_, {})) {
    attempts_.at(trial).readings.drain(batch_.changes(), now);
  }
  if (batch_.locked_since()) board_.note_change();
  batch_.commit();
  admission_.on_commit();
  for (protocol::Launch& launch : std::exchange(unlaunched_, {})) {
    const auto [id, rank] = launch.worker;
    const auto attempt = attempts_.find(id.trial);
    if (attempt == attempts_.end() || attempt->second.id != id) continue;
    attempt->second.launched = true;
    ports_.agents.send(attempt->second.worker(rank).grant.node, std::move(launch));
  }
}

// Along with other commits, and on its own only where a budget depends on it.
void Driver::record_time(Seconds now) {
  if (now - time_recorded_at_ < 1 || !(sweep_.search.time || now >= batch_.due())) return;
  time_recorded_at_ = now;
  batch_.add(TimeSpent{now - started_at_});
}

bool Driver::has_trials_to_start() const {
  return tally_.counts()[State::kQueued] > 0 || admission_.new_left() != 0;
}

bool Driver::is_delaying(Seconds now) const {
  return now < backoff_.next_start() || admission_.delayed() > 0 || may_end_soon();
}

bool Driver::is_at_jobs_limit() const {
  return sweep_.limits.jobs && std::ssize(attempts_) + claims_.count() >= *sweep_.limits.jobs;
}

Progress Driver::progress(Seconds now) const {
  Progress progress = tally_.progress(admission_.new_left(), attempts_, now);
  if (sweep_.search.time) {
    progress.time_left =
        std::clamp(rules_.search_ends() - now, 0.0, progress.time_left.value_or(kNever));
  }
  if (halt_ || batch_.locked_since()) progress.time_left.reset();
  return progress;
}

}  // namespace winnow::driver
