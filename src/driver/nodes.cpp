#include "driver/nodes.h"

#include <algorithm>

#include "base/text.h"

namespace winnow::driver {
namespace {

using Phase = Fleet::Phase;
using Kind = Notice::Kind;

// Besides the grace period, this allows for copying folders back and a time limit that Slurm
// rounds.
constexpr Seconds kTimeToClearOut = 30;
constexpr Seconds kTimeToComeBack = 30;

auto is(NodeId node) {
  return [node](NodeId other) { return other == node; };
}

}  // namespace

Nodes::Nodes(DriverState& state, Admission& admission, AttemptRunner& runner, Results& results,
             const Start& start)
    : state_(state),
      admission_(admission),
      runner_(runner),
      results_(results),
      setup_{start.trials_lock, {}, state.sweep.limits.grace, start.directory, start.project},
      earlier_leases_(start.earlier_leases) {
  for (const NodeId node : state.fleet.hosts()) {
    if (std::ranges::count(earlier_leases_, state.name_of(node), &EarlierLease::holder) > 0)
      awaited_holders_.insert(node);
  }
}

bool Nodes::awaits(const EarlierLease& lease) const {
  return std::ranges::any_of(awaited_holders_,
                             [&](NodeId node) { return state_.name_of(node) == lease.holder; });
}

std::int64_t Nodes::count_expected() const {
  const auto is_awaited = [this](const EarlierLease& lease) { return awaits(lease); };
  return std::ranges::any_of(earlier_leases_, is_awaited) ? admission_.held() : 0;
}

void Nodes::settle_held() {
  while (!held_.empty()) {
    auto& [node, attempts] = *held_.begin();
    std::int64_t adopted = 0;
    for (; !attempts.empty(); attempts.pop_back()) {
      if (!state_.shutdown.is_stopping_trials() && runner_.adopt(node, attempts.back())) {
        ++adopted;
      } else {
        state_.ports.agents.send(node, protocol::Forget{attempts.back().id});
      }
    }
    if (adopted > 0) state_.notify({Kind::kAdopted, {}, state_.name_of(node), "", adopted});
    held_.erase(held_.begin());
  }
}

void Nodes::on(NodeId node, protocol::Pending pending) {
  if (state_.fleet.member(node).phase == Phase::kPending)
    state_.fleet.describe_pending(node, std::move(pending.name), std::move(pending.reason));
}

void Nodes::on(NodeId node, protocol::Joined joined) {
  Fleet& fleet = state_.fleet;
  if (fleet.member(node).phase != Phase::kPending) return;
  has_had_any_ = true;
  try {
    config::Offer offer = config::make_offer(fleet.pool_of(node), joined.name, joined.hardware);
    setup_.listed_gpus = offer.listed_gpus;
    state_.ports.agents.send(node, setup_);
    fleet.join(node, std::move(offer), std::move(joined), state_.now);
  } catch (const InputError& error) {
    state_.provisioner.reject(node, error.what(), state_.now);
  }
}

void Nodes::on(NodeId node, protocol::Ready ready) {
  Fleet& fleet = state_.fleet;
  if (fleet.member(node).phase != Phase::kStarting) return;
  awaited_holders_.erase(node);
  if (ready.lock == fleet.member(node).folders.lock) mark_lost(node);
  if (leases().contains(node)) {
    fleet.defer_ready(node, std::move(ready));
    return;
  }
  for (EarlierLease& lease : earlier_leases_) {
    if (!lease.lock.empty() && lease.lock == ready.lock) lease.expires_at = state_.now;
  }
  if (!ready.held.empty()) held_[node] = std::exchange(ready.held, {});
  fleet.make_ready(node, std::move(ready), state_.now);
  state_.crowding.on_ready(node);
  state_.provisioner.on_ready(node, state_.now);
  if (has_backpressure_) state_.ports.agents.send(node, protocol::Backpressure{true});
}

void Nodes::on(NodeId node, protocol::Conditions conditions) {
  state_.fleet.set_conditions(node, std::move(conditions));
}

void Nodes::on(NodeId node, const protocol::GpuLoad& load) {
  if (const auto decision = state_.packing.on_load(node, load, state_.now))
    state_.notify(*decision);
}

void Nodes::on(NodeId node, const protocol::ClaimAnswer& answer) {
  if (auto claim = state_.claims.on_answer(node, answer, !state_.shutdown.has_begun()))
    runner_.on_claim_answered(std::move(*claim));
  if (!answer.import_problem.empty()) on_import_failed(node, answer.import_problem);
}

void Nodes::on(NodeId node, const protocol::Imported& imported) {
  importers_.insert(node);
  state_.notify({Kind::kImported, {}, state_.name_of(node), imported.output, 0, imported.duration});
  report_failed_imports();
}

// An import that fails ends the run, unless another node has done better or still may.
void Nodes::on_import_failed(NodeId node, const std::string& problem) {
  Fleet& fleet = state_.fleet;
  if (fleet.member(node).is_quarantined || state_.shutdown.has_begun()) return;
  importers_.erase(node);
  fleet.quarantine(node, true);
  bool may_work_elsewhere = !importers_.empty();
  for (const NodeId host : fleet.hosts()) {
    const Fleet::Member& other = fleet.member(host);
    may_work_elsewhere =
        may_work_elsewhere || (!other.is_quarantined && other.phase != Phase::kAbsent);
  }
  if (!may_work_elsewhere) {
    state_.begin_shutdown(
        {.cause = ExitStatus::Cause::kImportFailed, .nodes = {{state_.name_of(node), problem}}},
        ShutdownPhase::kDrain);
    return;
  }
  failed_imports_.push_back({Kind::kImportFailed, {}, state_.name_of(node), problem});
  if (!importers_.empty()) report_failed_imports();
  set_aside(node);
}

void Nodes::report_failed_imports() {
  for (const Notice& notice : std::exchange(failed_imports_, {})) state_.notify(notice);
}

void Nodes::on(NodeId node, const protocol::Expires& expires) {
  // A short walltime must still get work done.
  const Seconds notice =
      std::min(state_.sweep.limits.grace + kTimeToClearOut, (expires.at - state_.now) / 2);
  evict_at_.set(node, expires.at - notice);
}

void Nodes::on(NodeId node, const protocol::Leaving& leaving) {
  const std::string why = printable(leaving.why);
  runner_.revoke_ends(is(node), {Kind::kRevokedByLeaving, {}, state_.name_of(node), why});
  evict(node, why);
}

void Nodes::on(NodeId node, const protocol::Gone& gone) {
  const Fleet::Member& member = state_.fleet.member(node);
  const bool was_ready = member.phase == Phase::kReady;
  const bool was_in_use = was_ready || member.phase == Phase::kLeaving;
  const EngineSettings& engine = state_.fleet.pool_of(node).engine;
  const bool may_hold = was_ready && engine.hold > 0 && !member.workers.empty();
  held_.erase(node);
  awaited_holders_.erase(node);
  if (was_ready) {
    const bool must_wait = !member.workers.empty() && !state_.fleet.pool_of(node).is_local();
    state_.notify({may_hold ? Kind::kNodeCutOff : Kind::kNodeLost,
                   {},
                   member.offer.name,
                   gone.why,
                   std::ssize(runner_.on_node(node)),
                   must_wait ? gone.lease_expires_at - state_.now : 0});
  }
  if (was_in_use) runner_.revoke_ends(is(node), {Kind::kRevokedByLoss, {}, member.offer.name});
  evict_at_.erase(node);
  if (!state_.fleet.is_host(node)) results_.health().forget(node);
  state_.provisioner.on_gone(node, gone.why, was_ready, state_.now);
  for (Claims::Answered& claim : state_.claims.on_gone(node))
    runner_.on_claim_answered(std::move(claim));
  if (!was_in_use) return;
  runner_.on_node_lost(node, gone.why, !was_ready);
  if (member.workers.empty()) return;
  lease_expires_at_.set(node, gone.lease_expires_at);
  if (may_hold && !member.is_drained) {
    // A driver that wakes finds the lease expired, and its network not yet up.
    lease_expires_at_.set(node,
                          std::max(gone.lease_expires_at,
                                   state_.now + std::min(engine.node_timeout, kTimeToComeBack)));
    awaited_holders_.insert(node);
    state_.provisioner.await_host(node, gone.lease_expires_at + engine.hold);
  }
  if (gone.ran_out_of_memory) runner_.on_node_out_of_memory(node);
}

void Nodes::on(NodeId node, const protocol::LeaseEnded& ended) {
  const auto lease = leases().find(node);
  if (lease == leases().end()) return;
  lease_expires_at_.set(node, std::min(lease->second, ended.at));
  if (ended.ran_out_of_memory) runner_.on_node_out_of_memory(node);
}

// The node is about to go, through no fault of its trials.
void Nodes::evict(NodeId node, const std::string& why) {
  const Fleet::Member& member = state_.fleet.member(node);
  if (member.phase == Phase::kPending || member.phase == Phase::kStarting)
    state_.provisioner.reject(node, why, state_.now);
  if (member.phase != Phase::kReady && member.phase != Phase::kLeaving) return;
  const auto attempts = runner_.on_node(node);
  if (member.phase == Phase::kReady && !attempts.empty() && !state_.shutdown.is_stopping_trials())
    state_.notify({Kind::kNodeLeaving, {}, member.offer.name, why, std::ssize(attempts)});
  state_.fleet.set_phase(node, Phase::kLeaving, why, state_.now);
  for (const auto& attempt : attempts)
    runner_.interrupt(*attempt, AttemptRunner::When::kAfterSignal);
  state_.provisioner.on_freed(node, state_.now);
}

// A host stays, in quarantine. Any other node is given back.
void Nodes::set_aside(NodeId node) {
  if (!state_.fleet.is_host(node)) evict(node, "it was set aside");
}

void Nodes::mark_lost(NodeId node) {
  lease_expires_at_.erase(node);
  runner_.mark_lost(node);
}

void Nodes::on_time() {
  std::erase_if(awaited_holders_,
                [&](NodeId node) { return state_.fleet.member(node).is_drained; });
  // Once the run is stopping, it falls to the next one to wait for the leases.
  const bool is_stopping = state_.shutdown.is_stopping_trials();
  while (is_stopping && !leases().empty()) mark_lost(leases().begin()->first);
  while (const auto node = evict_at_.take_due(state_.now)) {
    const Fleet::Member& member = state_.fleet.member(*node);
    // The workers on record for a node that is starting were lost with its last connection.
    for (const auto& attempt : runner_.on_node(*node)) {
      if (member.phase >= Phase::kReady) runner_.note_limit(*attempt, member.since);
    }
    evict(*node, "its walltime is near");
  }
  while (const auto node = lease_expires_at_.take_due(state_.now)) {
    if (awaited_holders_.contains(*node)) {
      lease_expires_at_.set(*node, state_.now + 1);
      continue;
    }
    mark_lost(*node);
    if (const auto& ready = state_.fleet.member(*node).next_folders) on(*node, *ready);
  }
  if (!is_stopping) state_.provisioner.reconnect(state_.now);
  const auto is_over = [&](const EarlierLease& lease) {
    return lease.expires_at <= state_.now && !awaits(lease);
  };
  if (std::erase_if(earlier_leases_, is_over) > 0 && earlier_leases_.empty())
    admission_.release_held();
}

bool Nodes::apply_health() {
  const NodeHealth::Actions actions =
      results_.health().review(state_.has_trials_to_start(), state_.now);
  for (const NodeId node : actions.release) state_.fleet.quarantine(node, false);
  for (const NodeId node : actions.quarantine) state_.fleet.quarantine(node, true);
  for (const NodeId node : actions.set_aside) {
    state_.notify({Kind::kNodeSetAside, {}, state_.name_of(node)});
    set_aside(node);
  }
  for (const TrialId trial : actions.final_failures) results_.make_failure_final(trial);
  for (const TrialId trial : actions.rerun) results_.take_failure_back(trial);
  return !actions.release.empty() || !actions.final_failures.empty() || !actions.rerun.empty();
}

void Nodes::provision() {
  Fleet& fleet = state_.fleet;
  if (state_.shutdown.has_begun()) {
    state_.provisioner.scale({}, false, state_.now);
    return;
  }
  // A host that is about to be ready may be all that is needed.
  for (const NodeId node : fleet.hosts()) {
    if (!fleet.is_elastic()) break;
    const Fleet::Member& host = fleet.member(node);
    if (host.phase != Phase::kStarting || state_.now >= host.since + kTimeToGetReady) continue;
    state_.provisioner.wait(host.since + kTimeToGetReady);
    return;
  }
  const bool is_idle = state_.in_flight() == 0;
  schedule::Demand demand =
      fleet.is_elastic() || is_idle ? admission_.demand() : schedule::Demand();
  if (is_idle && !results_.health().has_suspects()) {
    if (const auto status = state_.provisioner.find_dead_end(demand)) {
      state_.begin_shutdown(*status);
      provision();
      return;
    }
  }
  const bool work_remains = admission_.startable() > 0 || admission_.held() > 0 ||
                            !leases().empty() || fleet.count(Phase::kLeaving) > 0 ||
                            state_.trials.awaiting_retry() > 0;
  state_.provisioner.scale(std::move(demand), work_remains, state_.now);
}

void Nodes::set_backpressure(bool paused) {
  if (std::exchange(has_backpressure_, paused) == paused) return;
  for (NodeId node; node.index() < state_.fleet.members().size(); ++node.value) {
    const Phase phase = state_.fleet.member(node).phase;
    if (phase == Phase::kReady || phase == Phase::kLeaving)
      state_.ports.agents.send(node, protocol::Backpressure{paused});
  }
  if (!paused) return;
  for (const auto& attempt : state_.trials.attempts())
    attempt->report_flow = std::max(attempt->report_flow, ReportFlow::kHeldBack);
}

Seconds Nodes::due() const {
  Seconds due = std::min(evict_at_.first(), lease_expires_at_.first());
  for (const EarlierLease& lease : earlier_leases_) {
    if (!awaits(lease)) due = std::min(due, lease.expires_at);
  }
  if (!state_.shutdown.is_stopping_trials())
    due = std::min(due, state_.provisioner.reconnect_due());
  return state_.batch.is_locked() ? due : std::min(due, state_.provisioner.scale_due());
}

Seconds Nodes::earlier_leases_expire_at() const {
  Seconds last = 0;
  if (admission_.held() == 0) return last;
  for (const EarlierLease& lease : earlier_leases_) last = std::max(last, lease.expires_at);
  return last;
}

}  // namespace winnow::driver
