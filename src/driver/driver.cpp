#include "driver/driver.h"

#include <algorithm>

#include "base/overloaded.h"

namespace winnow::driver {
namespace {

using Cause = ExitStatus::Cause;

constexpr int kMostStartsPerPass = 256;

}  // namespace

Driver::Driver(const config::Sweep& sweep, const Start& start, Ports ports)
    : state_(sweep, start, std::move(ports)),
      admission_(state_, start),
      results_(state_, start.resume_state),
      runner_(state_, admission_, results_, start),
      nodes_(state_, admission_, runner_, results_, start),
      status_(state_, admission_, nodes_, results_),
      time_spent_before_(start.resume_state.time_spent),
      recorded_run_started_at_(start.time),
      method_(sweep.search.method),
      time_recorded_at_(start.time) {}

void Driver::on_event(NodeId node, protocol::NodeEvent event, Seconds now) {
  state_.set_time(now);
  // A node that is no longer ours can only be seen to go.
  const Fleet::Phase phase = state_.fleet.member(node).phase;
  if ((phase == Fleet::Phase::kReleased || phase == Fleet::Phase::kAbsent) &&
      !std::holds_alternative<protocol::Gone>(event) &&
      !std::holds_alternative<protocol::LeaseEnded>(event))
    return;
  match(
      event, [&](protocol::Placed& placed) { runner_.on(node, placed); },
      [&](protocol::Reported& reported) { runner_.on(node, reported); },
      [&](protocol::Returning& returning) { runner_.on(node, returning); },
      [&](protocol::Ended& ended) { runner_.on(node, std::move(ended)); },
      [&](protocol::Recalled& recalled) { runner_.send_ahead().on(recalled); },
      [&](protocol::MetricExample& example) { state_.ports.observer.on_example(example); },
      [&](protocol::Warning& warning) {
        if (!warning.attempt) {
          state_.notify({.kind = Notice::Kind::kNodeWarning, .detail = warning.text});
        } else if (!state_.disk_is_full()) {
          state_.notify({Notice::Kind::kTrialWarning, warning.attempt->trial, "", warning.text});
        }
      },
      [&](auto& of_the_node) { nodes_.on(node, std::move(of_the_node)); });
}

void Driver::on_request(const StopRequest& request) {
  if (request.kind == StopRequest::Kind::kCancel) {
    state_.cancel_requests.insert(request.trial);
  } else {
    const bool drains = request.kind == StopRequest::Kind::kDrain;
    state_.begin_shutdown({Cause::kStopRequested},
                          drains ? ShutdownPhase::kDrain : ShutdownPhase::kTerminate);
  }
}

std::set<TrialId> Driver::prepare_edit(Seconds now) {
  state_.set_time(now);
  try {
    state_.resume_all();
    runner_.send_ahead().recall_all();
    if (!state_.batch.has_failed()) runner_.commit();
  } catch (const StoreError& error) {
    state_.on_store_error(error);
  }
  if (state_.shutdown.has_begun() || exit_status_) throw InputError("the sweep is stopping");
  std::set<TrialId> live;
  for (const auto& attempt : attempts_that_go_on()) live.insert(attempt->id.trial);
  for (const Unconfirmed& end : state_.trials.all<Unconfirmed>())
    live.insert(end.attempt->id.trial);
  return live;
}

// One that was sent ahead may begin before its recall arrives.
std::vector<std::shared_ptr<Attempt>> Driver::attempts_that_go_on() const {
  std::vector attempts = state_.trials.attempts();
  for (const SentAhead& sent : state_.trials.all<SentAhead>()) attempts.push_back(sent.attempt);
  return attempts;
}

// The search starts anew from the store, as in a new run, and is told of the attempts that go on.
void Driver::on_edit(Edit edit) {
  ResumeState& resume_state = edit.resume_state;
  resume_state.time_spent = time_spent_before_;
  recorded_run_started_at_ = edit.new_run_at.value_or(recorded_run_started_at_);
  state_.parked = resume_state.parked;
  state_.completed_outside = resume_state.completed_outside;
  state_.claims.withdraw_all();
  state_.trials.on_edit(resume_state.counts);
  state_.fleet.on_edit();
  state_.provisioner.on_edit(state_.now);
  state_.shutdown.set_deadlines(Deadlines::of(state_.sweep, state_.started_at));
  state_.scheduler = std::make_unique<search::TrialScheduler>(
      search_spec(state_.sweep), resume_state, edit.history, &state_.ports.store,
      state_.ports.executor);
  state_.set_time(state_.now);
  method_ = state_.sweep.search.method;
  runner_.on_edit();
  try {
    admission_.on_edit();
    for (const Unconfirmed& end : state_.trials.all<Unconfirmed>())
      end.attempt->is_in_space = state_.ports.store.recall(end.attempt->config).in_space;
    for (const auto& attempt : attempts_that_go_on()) {
      search::Choice choice{state_.ports.store.recall(attempt->config), attempt->repeat,
                            attempt->id.trial};
      attempt->is_in_space = choice.config.in_space;
      if (attempt->is_in_space) state_.scheduler->on_start(choice);
    }
    results_.on_edit(resume_state, edit.reranks);
  } catch (const StoreLocked&) {
    state_.begin_shutdown({Cause::kStoreLocked});
  } catch (const StoreError& error) {
    state_.on_store_error(error);
  }
}

void Driver::stop(const ExitStatus& status) {
  const auto is_local = [this](NodeId node) { return state_.fleet.pool_of(node).is_local(); };
  if (status.cause == Cause::kSignal) {
    for (const auto& attempt : state_.trials.attempts()) {
      attempt->stop().may_be_signalled = std::ranges::any_of(
          attempt->workers, [&](const Worker& worker) { return is_local(worker.grant.node); });
    }
  }
  if (may_reach_trials(status)) runner_.revoke_ends(is_local, {Notice::Kind::kRevokedBySignal});
  state_.begin_shutdown(status);
}

void Driver::escalate() {
  if (!state_.shutdown.has_begun()) return;
  // With no trial left, what it waits for is the database.
  const bool kills = state_.shutdown.phase() < ShutdownPhase::kKill && state_.running() > 0;
  state_.shutdown.escalate(kills ? ShutdownPhase::kKill : ShutdownPhase::kLeave);
}

Seconds Driver::advance(Seconds now) {
  if (exit_status_) return kNever;
  state_.set_time(now);
  runner_.pause_trials();
  results_.confirm_due(now);
  state_.trials.release_delayed(now);
  check_limits();
  nodes_.on_time();
  runner_.send_ahead().on_time();
  runner_.shut_down();
  const ShutdownPhase phase = state_.shutdown.phase();
  const bool has_more = use_store();
  if (state_.shutdown.has_begun() || !(has_more || state_.batch.is_locked())) nodes_.provision();
  const bool has_new_phase = state_.shutdown.phase() != phase;
  if (!has_more && !has_new_phase) conclude();
  tell_events();
  if (has_new_phase) return now;  // The next pass stops the trials.
  if (exit_status_) return kNever;
  nodes_.set_backpressure(state_.batch.is_overfull() && !state_.shutdown.is_stopping_trials());
  const Seconds status_due = status_.publish();
  return has_more ? now : std::min(status_due, due());
}

void Driver::tell_events() {
  has_started_any_ = has_started_any_ || state_.running() > 0;
  if (state_.batch.state() != WriteBatch::StoreState::kWritable || state_.batch.due() <= state_.now)
    return;
  for (const TrialEvent& event : std::exchange(state_.events, {})) {
    if (state_.ports.on_trial) state_.ports.on_trial(event);
  }
}

bool Driver::is_under_way(Seconds now) const {
  const Fleet& fleet = state_.fleet;
  return has_started_any_ ||
         (now >= state_.started_at + kTimeToGetReady && state_.claims.count() == 0 &&
          (fleet.count(Fleet::Phase::kReady) > 0 || fleet.is_elastic()));
}

void Driver::check_limits() {
  Shutdown& shutdown = state_.shutdown;
  if (const auto status = results_.rules().check(state_.now)) state_.begin_shutdown(*status);
  if (state_.now >= shutdown.deadlines().stop && !shutdown.is_stopping_trials()) {
    for (const auto& attempt : state_.trials.attempts())
      runner_.note_limit(*attempt, state_.started_at);
    state_.begin_shutdown({Cause::kTimeLimit});
  }
  shutdown.on_time(state_.now);
}

// Does all that needs the database. Returns whether there is more of it to do at once.
bool Driver::use_store() {
  WriteBatch& batch = state_.batch;
  const Seconds now = state_.now;
  if (batch.has_failed() || (batch.is_locked() && now < batch.due())) return false;
  try {
    bool has_more = nodes_.apply_health();
    if (batch.is_locked() || state_.trials.awaits_commit() || nodes_.has_held()) runner_.commit();
    nodes_.settle_held();
    for (const TrialId trial : std::set(state_.cancel_requests)) cancel(trial);
    has_more = has_more || start_trials();
    runner_.pause_trials();  // The plan for a free slot may have come with stops.
    if (!has_more && results_.health().has_suspects()) {
      has_more = nodes_.apply_health();  // The last trial may just have started.
      if (!has_more && !may_clear_a_node()) {
        results_.health().on_idle(state_.fleet.has_open_node());
        nodes_.apply_health();
        has_more = true;
      }
    }
    // The time is recorded along with other commits, and alone only where a budget depends on it.
    if (now - time_recorded_at_ >= 1 && (state_.sweep.search.time || now >= batch.due())) {
      time_recorded_at_ = now;
      batch.add(TimeSpent{now - recorded_run_started_at_});
    }
    has_more = has_more || state_.trials.awaits_commit();
    if (now >= batch.due()) runner_.commit();
    return has_more;
  } catch (const StoreLocked&) {
    batch.on_locked(now);
  } catch (const StoreError& error) {
    state_.on_store_error(error);
  }
  return false;
}

bool Driver::start_trials() {
  for (int count = 0; count < kMostStartsPerPass; ++count) {
    // No trial starts only to be interrupted a moment later.
    if (state_.shutdown.has_begun() || state_.now < state_.backoff.next_start() ||
        results_.may_end_soon())
      return false;
    if (state_.is_at_jobs_limit(nodes_.count_expected())) {
      runner_.send_ahead().prepare();
      return false;
    }
    auto pick = admission_.next();
    if (const auto outsider = admission_.take_outsider()) {
      const search::Choice& choice = outsider->choice;
      results_.close({choice.trial, State::kCancelled, {}, kOutsideTheSpace, state_.now, true},
                     choice.config.id, choice.config.params);
      continue;
    }
    if (!pick && admission_.awaited() == Admission::Awaited::kScan) return true;
    if (!pick) {
      // A trial that waits behind another is better off in a free slot.
      state_.fleet.has_room() ? runner_.send_ahead().recall_all() : runner_.send_ahead().prepare();
      return false;
    }
    const search::Method method = state_.scheduler->search().method();
    if (std::exchange(method_, method) != method)
      state_.notify({.kind = Notice::Kind::kMethodChanged, .detail = std::string(name_of(method))});
    const bool fails = pick->placement.empty();
    runner_.start(std::move(*pick));
    if (fails) return true;  // The limits on failures are checked first.
  }
  return true;
}

void Driver::cancel(TrialId trial) {
  results_.confirm_if_queued(trial);
  runner_.commit();
  if (const auto attempt = state_.trials.attempt(trial)) {
    attempt->stop().is_cancelled = true;
    runner_.interrupt(*attempt, AttemptRunner::When::kNow);
    state_.notify({Notice::Kind::kCancelling, trial});
  } else if (state_.trials.find<SentAhead>(trial) != nullptr) {
    runner_.send_ahead().recall_all();  // A later pass finds it queued or running.
    return;
  } else if (const auto queued = state_.ports.store.next_queued({trial.value - 1});
             queued && queued->id == trial) {
    // One that awaits its claims is about to start, and is left for a later pass.
    if (state_.trials.find<Drawn>(trial) != nullptr && !admission_.withdraw(trial)) return;
    state_.trials.load(trial, State::kQueued);
    results_.close({trial, State::kCancelled, {}, kCancelledByUser, state_.now}, queued->config,
                   queued->params);
  }
  state_.cancel_requests.erase(trial);
}

// Returns whether a trial may yet end somewhere, and so show where the fault of failures lies.
bool Driver::may_clear_a_node() const {
  const Fleet& fleet = state_.fleet;
  if (state_.shutdown.has_begun() || state_.in_flight() + state_.trials.count<Unconfirmed>() > 0)
    return true;
  if (admission_.awaited() != Admission::Awaited::kNothing || state_.trials.awaits_commit())
    return true;
  if (!state_.has_trials_to_start() && !results_.health().has_quarantined()) return false;
  if (state_.has_trials_to_start() && is_delaying(state_.now)) return true;
  // Nodes that were asked for together come together, but one may also be queued for hours.
  return fleet.count(Fleet::Phase::kStarting) > 0 ||
         (fleet.count(Fleet::Phase::kPending) > 0 && state_.now < pending_nodes_awaited_until());
}

bool Driver::is_delaying(Seconds now) const {
  return now < state_.backoff.next_start() || state_.trials.awaiting_retry() > 0 ||
         nodes_.count_expected() > 0 || admission_.awaited() == Admission::Awaited::kLogReplay ||
         results_.may_end_soon();
}

Seconds Driver::due() const {
  const Seconds now = state_.now;
  Seconds due = std::min({state_.shutdown.due(), state_.batch.due(), state_.trials.next_release(),
                          results_.due(), runner_.due(), nodes_.due()});
  // These matter only while they lie ahead.
  for (const Seconds time : {state_.backoff.next_start(), results_.rules().search_ends(),
                             results_.health().due(), pending_nodes_awaited_until()}) {
    if (time > now) due = std::min(due, time);
  }
  if (const auto time = state_.sweep.search.time; time && !state_.shutdown.has_begun())
    due = std::min(due, now + std::clamp(*time / 100, 1.0, 60.0));
  return due;
}

void Driver::conclude() {
  WriteBatch& batch = state_.batch;
  const Shutdown& shutdown = state_.shutdown;
  if (shutdown.phase() >= ShutdownPhase::kKill || batch.has_failed()) results_.confirm_due(kNever);
  if (state_.running() + state_.trials.count<Unconfirmed>() > 0) return;
  if (!shutdown.has_begun() && (state_.has_trials_to_start() || results_.health().has_suspects()))
    return;
  const bool waits_for_lock = !batch.has_failed() && !must_leave();
  if (batch.is_locked() && waits_for_lock) return;
  // A run that will be resumed must not make a broken node's failures final.
  if (const auto& status = shutdown.status(); status && status->code() > kExitGaveUp) {
    results_.health().on_stop();
    nodes_.apply_health();
  }
  try {
    if (batch.state() == WriteBatch::StoreState::kFull) state_.ports.store.use_reserve();
    if (nodes_.has_had_any()) batch.add(TimeSpent{state_.now - recorded_run_started_at_});
    if (state_.scheduler->search().is_used_up() && state_.scheduler->new_trials_left() == 0)
      batch.add(SpaceUsedUp{});
    if (state_.scheduler->is_over() && !shutdown.has_begun()) batch.add(SearchOver{});
    if (batch.state() != WriteBatch::StoreState::kFailed) runner_.commit();
  } catch (const StoreLocked&) {
    batch.on_locked(state_.now);
    if (waits_for_lock) return;
    state_.notify({Notice::Kind::kEndsNotStored});
    exit_status_ = shutdown.status().value_or(ExitStatus{Cause::kStoreLocked});
    return;
  } catch (const StoreError& error) {
    state_.on_store_error(error);
  }
  exit_status_ = final_status();
}

ExitStatus Driver::final_status() const {
  const search::Search& search = state_.scheduler->search();
  const Counts& counts = state_.trials.counts();
  ExitStatus status =
      state_.shutdown.status().value_or(results_.rules().check(state_.now).value_or(ExitStatus()));
  if (status.code() == kExitPaused && !state_.has_trials_to_start()) status = {};
  if (status.code() != kExitFinished) return status;
  if (!search.problem().empty()) return {Cause::kSearchGaveUp, 0, search.problem()};
  if (search.is_used_up() && counts == Counts()) return {Cause::kNoPointPasses};
  if (counts[State::kCompleted] == state_.completed_outside) {
    status.completed = state_.completed_outside > 0 ? ExitStatus::Completed::kOnlyOutsideTheSpace
                                                    : ExitStatus::Completed::kNone;
    return status;
  }
  if (!state_.sweep.objectives.empty() && !results_.leader()) return {Cause::kNoResult};
  if (status.cause == Cause::kSearchEnded && search.is_used_up()) return {Cause::kSpaceUsedUp};
  return status;
}

void Driver::check_invariants() const {
  const Fleet& fleet = state_.fleet;
  state_.trials.check_invariants();
  fleet.check_invariants();
  state_.provisioner.check_invariants();
  runner_.send_ahead().check_invariants();
  std::map<NodeId, std::set<WorkerId>> workers;
  for (const auto& attempt : state_.trials.attempts()) {
    for (std::int64_t rank = 0; const Worker& worker : attempt->workers) {
      if (!worker.ended) workers[worker.grant.node].insert({attempt->id, rank});
      ensure(worker.ended || worker.loss.has_value() == nodes_.leases().contains(worker.grant.node),
             "the lost workers are those on a node whose lease is awaited");
      ++rank;
    }
  }
  for (NodeId node; node.index() < fleet.members().size(); ++node.value) {
    const std::vector<WorkerId>& listed = fleet.member(node).workers;
    ensure(std::ranges::is_permutation(listed, workers[node]), "a node lists its live workers");
    ensure(
        fleet.cluster().node(node).trials() == std::ssize(listed) + state_.claims.grants_on(node),
        "a node's resources are held by its workers and claims alone");
  }
}

}  // namespace winnow::driver
