#include "driver/driver.h"

#include <algorithm>

#include "base/overloaded.h"

namespace winnow::driver {
namespace {

using Cause = ExitStatus::Cause;

constexpr int kMostStartsPerPass = 256;

}  // namespace

Driver::Driver(const config::Sweep& sweep, const Start& start, Ports ports)
    : core_(sweep, start, std::move(ports)),
      admission_(core_, start),
      results_(core_, start.resume_state),
      attempts_(core_, admission_, results_, start.directory),
      nodes_(core_, admission_, attempts_, results_, start),
      status_(core_, admission_, nodes_, results_),
      completed_outside_(start.resume_state.completed_outside),
      method_(sweep.search.method),
      time_recorded_at_(start.time) {}

void Driver::on_event(NodeId node, protocol::NodeEvent event, Seconds now) {
  core_.now = now;
  // A node that is no longer ours can only be seen to go.
  const Fleet::Phase phase = core_.fleet.member(node).phase;
  if ((phase == Fleet::Phase::kReleased || phase == Fleet::Phase::kAbsent) &&
      !std::holds_alternative<protocol::Gone>(event) &&
      !std::holds_alternative<protocol::LeaseEnded>(event))
    return;
  match(
      event, [&](protocol::Placed& placed) { attempts_.on(node, placed); },
      [&](protocol::Reported& reported) { attempts_.on(node, reported); },
      [&](protocol::Returning& returning) { attempts_.on(node, returning); },
      [&](protocol::Ended& ended) { attempts_.on(node, std::move(ended)); },
      [&](protocol::MetricExample& example) { core_.ports.observer.on_example(example); },
      [&](protocol::Warning& warning) {
        if (!warning.attempt) {
          core_.notify({.kind = Notice::Kind::kNodeWarning, .detail = warning.text});
        } else if (!core_.disk_is_full()) {
          core_.notify({Notice::Kind::kTrialWarning, warning.attempt->trial, "", warning.text});
        }
      },
      [&](auto& of_the_node) { nodes_.on(node, std::move(of_the_node)); });
}

void Driver::on_request(const StopRequest& request) {
  if (request.kind == StopRequest::Kind::kCancel) {
    core_.cancel_requests.insert(request.trial);
  } else {
    const bool drains = request.kind == StopRequest::Kind::kDrain;
    core_.begin_shutdown({Cause::kStopRequested},
                         drains ? ShutdownPhase::kDrain : ShutdownPhase::kTerminate);
  }
}

void Driver::stop(const ExitStatus& status) {
  const auto is_local = [this](NodeId node) { return core_.fleet.pool_of(node).is_local(); };
  if (status.cause == Cause::kSignal) {
    for (const auto& attempt : core_.trials.attempts()) {
      attempt->stop().may_be_signalled = std::ranges::any_of(
          attempt->workers, [&](const Worker& worker) { return is_local(worker.grant.node); });
    }
  }
  if (may_reach_trials(status)) attempts_.revoke_ends(is_local, {Notice::Kind::kRevokedBySignal});
  core_.begin_shutdown(status);
}

void Driver::escalate() {
  if (!core_.shutdown.has_begun()) return;
  // With no trial left, what it waits for is the database.
  const bool kills = core_.shutdown.phase() < ShutdownPhase::kKill && core_.running() > 0;
  core_.shutdown.escalate(kills ? ShutdownPhase::kKill : ShutdownPhase::kLeave);
}

Seconds Driver::advance(Seconds now) {
  if (exit_status_) return kNever;
  core_.now = now;
  results_.confirm_due(now);
  core_.trials.release_delayed(now);
  check_limits();
  nodes_.on_time();
  attempts_.shut_down();
  const ShutdownPhase phase = core_.shutdown.phase();
  const bool has_more = use_store();
  if (core_.shutdown.has_begun() || !(has_more || core_.batch.is_locked())) nodes_.provision();
  if (core_.shutdown.phase() != phase) return now;  // The next pass stops the trials.
  if (!has_more) conclude();
  if (exit_status_) return kNever;
  nodes_.set_backpressure(core_.batch.is_overfull() && !core_.shutdown.is_stopping_trials());
  const Seconds status_due = status_.publish();
  return has_more ? now : std::min(status_due, due());
}

void Driver::check_limits() {
  Shutdown& shutdown = core_.shutdown;
  if (const auto status = results_.rules().check(core_.now)) core_.begin_shutdown(*status);
  if (core_.now >= shutdown.deadlines().stop && !shutdown.is_stopping_trials()) {
    for (const auto& attempt : core_.trials.attempts())
      attempts_.note_limit(*attempt, core_.started_at);
    core_.begin_shutdown({Cause::kTimeLimit});
  }
  shutdown.on_time(core_.now);
}

// Does all that needs the database. Returns whether there is more of it to do at once.
bool Driver::use_store() {
  WriteBatch& batch = core_.batch;
  const Seconds now = core_.now;
  if (batch.has_failed() || (batch.is_locked() && now < batch.due())) return false;
  try {
    bool has_more = nodes_.apply_health();
    if (batch.is_locked() || core_.trials.awaits_commit()) attempts_.commit();
    for (const TrialId trial : std::set(core_.cancel_requests)) cancel(trial);
    has_more = has_more || start_trials();
    if (!has_more && results_.health().has_suspects()) {
      has_more = nodes_.apply_health();  // The last trial may just have started.
      if (!has_more && !may_clear_a_node()) {
        results_.health().on_idle(core_.fleet.has_open_node());
        nodes_.apply_health();
        has_more = true;
      }
    }
    // The time is recorded along with other commits, and alone only where a budget depends on it.
    if (now - time_recorded_at_ >= 1 && (core_.sweep.search.time || now >= batch.due())) {
      time_recorded_at_ = now;
      batch.add(TimeSpent{now - core_.started_at});
    }
    has_more = has_more || core_.trials.awaits_commit();
    if (now >= batch.due()) attempts_.commit();
    return has_more;
  } catch (const StoreLocked&) {
    batch.on_locked(now);
  } catch (const StoreError& error) {
    core_.on_store_error(error);
  }
  return false;
}

bool Driver::start_trials() {
  for (int count = 0; count < kMostStartsPerPass; ++count) {
    // No trial starts only to be interrupted a moment later.
    if (core_.shutdown.has_begun() || core_.is_at_jobs_limit() ||
        core_.now < core_.backoff.next_start() || results_.may_end_soon())
      return false;
    auto pick = admission_.next();
    if (!pick) return admission_.awaited() == Admission::Awaited::kScan;
    const search::Method method = core_.scheduler.search().method();
    if (std::exchange(method_, method) != method)
      core_.notify({.kind = Notice::Kind::kMethodChanged, .detail = std::string(name_of(method))});
    const bool fails = pick->placement.empty();
    attempts_.start(std::move(*pick));
    if (fails) return true;  // The limits on failures are checked first.
  }
  return true;
}

void Driver::cancel(TrialId trial) {
  results_.confirm_if_queued(trial);
  attempts_.commit();
  if (const auto attempt = core_.trials.attempt(trial)) {
    attempt->stop().is_cancelled = true;
    attempts_.interrupt(*attempt, Attempts::When::kNow);
    core_.notify({Notice::Kind::kCancelling, trial});
  } else if (const auto queued = core_.ports.store.next_queued({trial.value - 1});
             queued && queued->id == trial) {
    // One that awaits its claims is about to start, and is left for a later pass.
    if (core_.trials.find<Drawn>(trial) != nullptr && !admission_.withdraw(trial)) return;
    core_.trials.load(trial, State::kQueued);
    results_.close({trial, State::kCancelled, {}, kCancelledByUser, core_.now}, queued->config,
                   queued->params);
  }
  core_.cancel_requests.erase(trial);
}

// Returns whether a trial may yet end somewhere, and so show where the fault of failures lies.
bool Driver::may_clear_a_node() const {
  const Fleet& fleet = core_.fleet;
  if (core_.shutdown.has_begun() || core_.in_flight() + core_.trials.count<Unconfirmed>() > 0)
    return true;
  if (admission_.awaited() != Admission::Awaited::kNothing || core_.trials.awaits_commit())
    return true;
  if (!core_.has_trials_to_start() && !results_.health().has_quarantined()) return false;
  if (core_.has_trials_to_start() && is_delaying(core_.now)) return true;
  // Nodes that were asked for together come together, but one may also be queued for hours.
  return fleet.count(Fleet::Phase::kStarting) > 0 ||
         (fleet.count(Fleet::Phase::kPending) > 0 && core_.now < pending_nodes_awaited_until());
}

bool Driver::is_delaying(Seconds now) const {
  return now < core_.backoff.next_start() || core_.trials.awaiting_retry() > 0 ||
         admission_.awaited() == Admission::Awaited::kLogReplay || results_.may_end_soon();
}

Seconds Driver::due() const {
  const Seconds now = core_.now;
  Seconds due = std::min({core_.shutdown.due(), core_.batch.due(), core_.trials.next_release(),
                          results_.due(), attempts_.due(), nodes_.due()});
  // These matter only while they lie ahead.
  for (const Seconds time : {core_.backoff.next_start(), results_.rules().search_ends(),
                             results_.health().due(), pending_nodes_awaited_until()}) {
    if (time > now) due = std::min(due, time);
  }
  if (const auto time = core_.sweep.search.time; time && !core_.shutdown.has_begun())
    due = std::min(due, now + std::clamp(*time / 100, 1.0, 60.0));
  return due;
}

void Driver::conclude() {
  WriteBatch& batch = core_.batch;
  const Shutdown& shutdown = core_.shutdown;
  if (shutdown.phase() >= ShutdownPhase::kKill || batch.has_failed()) results_.confirm_due(kNever);
  if (core_.running() + core_.trials.count<Unconfirmed>() > 0) return;
  if (!shutdown.has_begun() && (core_.has_trials_to_start() || results_.health().has_suspects()))
    return;
  const bool waits_for_lock = !batch.has_failed() && !must_leave();
  if (batch.is_locked() && waits_for_lock) return;
  // A run that will be resumed must not make a broken node's failures final.
  if (const auto& status = shutdown.status(); status && status->code() > kExitGaveUp) {
    results_.health().on_stop();
    nodes_.apply_health();
  }
  try {
    if (batch.state() == WriteBatch::StoreState::kFull) core_.ports.store.use_reserve();
    if (nodes_.has_had_any()) batch.add(TimeSpent{core_.now - core_.started_at});
    if (core_.scheduler.search().is_used_up() && core_.scheduler.new_trials_left() == 0)
      batch.add(SpaceUsedUp{});
    if (batch.state() != WriteBatch::StoreState::kFailed) attempts_.commit();
  } catch (const StoreLocked&) {
    batch.on_locked(core_.now);
    if (waits_for_lock) return;
    core_.notify({Notice::Kind::kEndsNotStored});
    exit_status_ = shutdown.status().value_or(ExitStatus{Cause::kStoreLocked});
    return;
  } catch (const StoreError& error) {
    core_.on_store_error(error);
  }
  exit_status_ = final_status();
}

ExitStatus Driver::final_status() const {
  const search::Search& search = core_.scheduler.search();
  const Counts& counts = core_.trials.counts();
  ExitStatus status =
      core_.shutdown.status().value_or(results_.rules().check(core_.now).value_or(ExitStatus()));
  if (status.code() == kExitPaused && !core_.has_trials_to_start()) status = {};
  if (status.code() != kExitFinished) return status;
  if (!search.problem().empty()) return {Cause::kSearchGaveUp, 0, search.problem()};
  if (search.is_used_up() && counts == Counts()) return {Cause::kNoPointPasses};
  if (counts[State::kCompleted] == completed_outside_) {
    status.completed = completed_outside_ > 0 ? ExitStatus::Completed::kOnlyOutsideTheSpace
                                              : ExitStatus::Completed::kNone;
    return status;
  }
  if (!core_.sweep.objectives.empty() && !results_.leader()) return {Cause::kNoResult};
  if (status.cause == Cause::kSearchEnded && search.is_used_up()) return {Cause::kSpaceUsedUp};
  return status;
}

void Driver::check_invariants() const {
  const Fleet& fleet = core_.fleet;
  core_.trials.check_invariants();
  fleet.check_invariants();
  core_.provisioner.check_invariants();
  std::map<NodeId, std::set<WorkerId>> workers;
  for (const auto& attempt : core_.trials.attempts()) {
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
    ensure(fleet.cluster().node(node).trials() == std::ssize(listed) + core_.claims.grants_on(node),
           "a node's resources are held by its workers and claims alone");
  }
}

}  // namespace winnow::driver
