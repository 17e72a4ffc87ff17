// What the driver does as nodes come, leave, fail and are lost.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "driver/driver.h"

namespace winnow::driver {
namespace {

using Phase = Fleet::Phase;

// Besides the grace period: to copy folders back, and for a time limit that Slurm rounds.
constexpr Seconds kTimeToClearOut = 30;
constexpr Seconds kTimeToGetReady = 5;
// Stands for a search that only time ends.
constexpr double kManyTrials = 1e12;

}  // namespace

void Driver::on_event(NodeId node, protocol::NodeEvent event, Seconds now) {
  if (!std::holds_alternative<protocol::Reported>(event)) board_.note_change();
  const Phase phase = fleet_.member(node).phase;
  const bool is_over = phase == Phase::kReleased || phase == Phase::kAbsent;
  match(
      event,
      [&](protocol::Pending& pending) {
        if (phase != Phase::kPending) return;
        fleet_.describe_pending(node, std::move(pending.name), std::move(pending.reason));
      },
      [&](protocol::Joined& joined) {
        if (phase == Phase::kPending) on(node, std::move(joined), now);
      },
      [&](protocol::Expires& expires) {
        // A short walltime must still get work done.
        const Seconds notice =
            std::min(sweep_.limits.grace + kTimeToClearOut, (expires.at - now) / 2);
        if (!is_over) evict_at_.set(node, expires.at - notice);
      },
      [&](protocol::Gone& gone) { on(node, gone, now); },
      [&](protocol::LeaseEnded& quiet) {
        const auto lost = lease_expires_at_.all().find(node);
        if (lost != lease_expires_at_.all().end())
          lease_expires_at_.set(node, std::min(lost->second, quiet.at));
      },
      [&](auto& said) {
        if (!is_over) on_message(node, std::move(said), now);
      });
}

void Driver::on(NodeId node, protocol::Joined joined, Seconds now) {
  has_had_node_ = true;
  try {
    config::Offer offer = config::make_offer(fleet_.pool_of(node), joined.name, joined.hardware);
    ports_.agents.send(node, protocol::Setup{trials_lock_, offer.listed_gpus, sweep_.limits.grace});
    fleet_.join(node, std::move(offer), std::move(joined.address), now);
  } catch (const InputError& error) {
    provisioner_.reject(node, error.what(), now);
  }
}

void Driver::on(NodeId node, protocol::Ready ready, Seconds now) {
  if (fleet_.member(node).phase != Phase::kStarting) return;
  if (ready.lock == fleet_.member(node).folders.lock) write_off(node, now);
  if (lease_expires_at_.all().contains(node)) {
    fleet_.defer_ready(node, std::move(ready));
    return;
  }
  for (EarlierLease& lease : earlier_leases_) {
    if (!lease.lock.empty() && lease.lock == ready.lock) lease.lease_expires_at = now;
  }
  fleet_.make_ready(node, std::move(ready), now);
  provisioner_.on_ready(node, now);
  if (holding_back_) ports_.agents.send(node, protocol::Backpressure{true});
}

void Driver::on(NodeId node, const protocol::Gone& gone, Seconds now) {
  const Fleet::Member& member = fleet_.member(node);
  const bool was_ready = member.phase == Phase::kReady;
  const bool had_trials = was_ready || member.phase == Phase::kLeaving;
  const std::set<TrialId> trials = had_trials ? trials_on(node) : std::set<TrialId>();
  if (was_ready) {
    const bool must_wait =
        !trials.empty() && gone.lease_expires_at > now && !fleet_.pool_of(node).is_local();
    ports_.observer.notice(fmt::format("lost {}, and with it {}: {}{}", member.offer.name,
                                       count_of(std::ssize(trials), "running trial"), gone.why,
                                       must_wait ? "; no second copy starts for up to " +
                                                       format_duration(gone.lease_expires_at - now)
                                                 : ""));
  }
  if (had_trials) {
    revoke_ends([node](NodeId other) { return other == node; }, member.offer.name + " was lost",
                now);
  }
  evict_at_.erase(node);
  if (!fleet_.is_host(node)) blame_.forget(node);
  provisioner_.on_gone(node, gone.why, was_ready, now);
  for (Claims::Settled& claim : claims_.on_gone(node)) settle(std::move(claim), now);
  if (!trials.empty()) lease_expires_at_.set(node, gone.lease_expires_at);
  for (const TrialId trial : trials) {
    Attempt& attempt = attempts_.at(trial);
    attempt.loss = "its node was lost: " + gone.why;
    if (!attempt.launched) {
      interrupt(attempt, When::kNow, now);
    } else if (was_ready) {
      attempt.node_vanished = !fleet_.pool_of(node).is_local() && !attempt.told_to_stop;
      stop_workers(attempt, When::kNow);
    }
  }
  if (member.workers.empty()) lease_expires_at_.erase(node);
}

// The node is about to go, through no fault of its trials.
void Driver::evict(NodeId node, const std::string& why, Seconds now) {
  const Fleet::Member& member = fleet_.member(node);
  if (member.phase == Phase::kPending || member.phase == Phase::kStarting) {
    provisioner_.reject(node, why, now);
  }
  if (member.phase != Phase::kReady && member.phase != Phase::kLeaving) return;
  const std::set<TrialId> trials = trials_on(node);
  if (member.phase == Phase::kReady && !trials.empty() && urgency_ < Urgency::kTerminate) {
    ports_.observer.notice(fmt::format("{} is leaving, as {}; stopping {} to go on elsewhere",
                                       member.offer.name, why,
                                       count_of(std::ssize(trials), "trial")));
  }
  fleet_.set_phase(node, Phase::kLeaving, why, now);
  board_.note_change();
  for (const TrialId trial : trials) interrupt(attempts_.at(trial), When::kAfterSignal, now);
  provisioner_.on_freed(node, now);
}

Seconds Driver::oldest_start_on(NodeId node) const {
  const std::vector<WorkerId>& workers = fleet_.member(node).workers;
  return workers.empty() ? kNever : attempts_.at(workers.front().attempt.trial).started_at;
}

// The trials that a lost node had are certainly gone, or will be before another run starts them.
void Driver::write_off(NodeId node, Seconds now) {
  lease_expires_at_.erase(node);
  for (const WorkerId& worker : std::vector(fleet_.member(node).workers)) {
    Attempt& attempt = attempts_.at(worker.attempt.trial);
    const bool expected = attempt.told_to_stop && !attempt.node_vanished;
    end_worker(attempt,
               {.worker = worker,
                .ending = expected ? protocol::Ending::kStopped : protocol::Ending::kLost,
                .detail = attempt.loss,
                .duration = now - attempt.started_at},
               now);
  }
}

std::set<TrialId> Driver::trials_on(NodeId node) const {
  std::set<TrialId> trials;
  for (const WorkerId& worker : fleet_.member(node).workers) trials.insert(worker.attempt.trial);
  return trials;
}

// What time alone brings about.
void Driver::watch_nodes(Seconds now) {
  while (const auto node = evict_at_.take_due(now)) {
    for (const TrialId trial : trials_on(*node))
      note_limit(attempts_.at(trial), fleet_.member(*node).since, now);
    evict(*node, "its walltime is near", now);
  }
  while (const auto node = lease_expires_at_.take_due(now)) {
    write_off(*node, now);
    if (const auto& ready = fleet_.member(*node).next_folders) on(*node, *ready, now);
  }
  if (urgency_ < Urgency::kTerminate) provisioner_.reconnect(now);
  const auto is_over = [&](const EarlierLease& lease) { return lease.lease_expires_at <= now; };
  if (std::erase_if(earlier_leases_, is_over) > 0 && earlier_leases_.empty()) {
    held_trials_ = 0;
    admission_.hold_earlier(false);
    board_.note_change();
  }
}

// Whether a trial will soon run on another node than those in doubt.
bool Driver::is_evidence_coming(bool is_admitting, Seconds now) {
  const Seconds until = std::exchange(witness_awaited_until_, kNever);
  if (is_admitting || !attempts_.empty() || claims_.count() > 0) return true;
  if (!recent_ends_.empty()) return true;
  if (halt_) return false;
  if (is_delaying(now) && has_trials_to_start()) return true;
  if (fleet_.count(Phase::kStarting) > 0) return true;
  // Nodes that were asked for together come together, but one may also be queued for hours.
  if (now >= until || !blame_.has_doubts() || fleet_.count(Phase::kPending) == 0) return false;
  witness_awaited_until_ = std::min(until, now + kTimeToGetReady);
  return true;
}

// True if that has changed what may run, or may end the sweep.
bool Driver::review_nodes(bool evidence_coming, Seconds now) {
  if (!blame_.has_doubts()) return false;
  const Blame::Ruling ruling = blame_.review(evidence_coming, has_trials_to_start(), now);
  for (const NodeId node : ruling.benched) fleet_.bench(node, true);
  for (const NodeId node : ruling.cleared) fleet_.bench(node, false);
  for (const NodeId node : ruling.set_aside) {
    const Fleet::Member& member = fleet_.member(node);
    ports_.observer.notice("set aside " + member.offer.name +
                           ", where every trial fails while others succeed; its trials run again");
    if (!fleet_.is_host(node)) evict(node, "it was set aside", now);
  }
  for (const TrialId trial : ruling.to_count) rules_.on_failure(trial);
  for (const TrialId trial : ruling.to_reopen) {
    batch_.add(TrialReopened{trial});
    tally_.counts().move(State::kFailed, State::kQueued);
    admission_.requeue(trial);
  }
  const bool changed =
      !ruling.cleared.empty() || !ruling.to_count.empty() || !ruling.to_reopen.empty();
  if (changed || !ruling.benched.empty() || !ruling.set_aside.empty()) board_.note_change();
  return changed;
}

void Driver::provision(Seconds now) {
  const bool stalled = attempts_.empty() && claims_.count() == 0;
  // A host that is about to be ready may be all that is needed.
  for (NodeId node; fleet_.is_elastic() && !halt_ && fleet_.is_host(node); ++node.value) {
    const Fleet::Member& host = fleet_.member(node);
    if (host.phase != Phase::kStarting || now >= host.since + kTimeToGetReady) continue;
    provisioner_.wait(host.since + kTimeToGetReady);
    return;
  }
  const schedule::Demand wanted = fleet_.is_elastic() || stalled ? demand() : schedule::Demand();
  if (stalled && !blame_.has_doubts()) {
    if (auto why = provisioner_.dead_end(wanted)) stop({kExitGaveUp, std::move(*why)});
  }
  const bool work_remains =
      !halt_ && (startable() > 0 || held_trials_ > 0 || !lease_expires_at_.all().empty() ||
                 fleet_.count(Phase::kLeaving) > 0 || admission_.delayed() > 0);
  provisioner_.scale(halt_ ? schedule::Demand() : wanted, work_remains, now);
  if (fleet_.has_changes()) board_.note_change();
}

// The trials that nothing but resources and `jobs` keeps from starting.
double Driver::startable() const {
  const auto new_left = admission_.new_left();
  if (!new_left) return kManyTrials;
  const std::int64_t queued = std::max<std::int64_t>(
      tally_.counts()[State::kQueued] - held_trials_ - admission_.delayed(), 0);
  return std::min(static_cast<double>(*new_left + queued - claims_.count()), kManyTrials);
}

schedule::Demand Driver::demand() {
  double trials = halt_ ? 0 : startable();
  std::int64_t most = sweep_.limits.jobs.value_or(std::numeric_limits<std::int64_t>::max());
  // Room for a part of one more trial is of no use.
  if (const auto shape = fleet_.only_shape(); shape && fleet_.cluster().shape(*shape).workers > 1) {
    most = std::min(most, fleet_.most_at_once(*shape));
  }
  trials = std::min(trials, static_cast<double>(most - std::ssize(attempts_) - claims_.count()));
  schedule::Demand wanted = admission_.demand(std::max(trials, 0.0));
  // A trial with several workers may already have room for some.
  for (ShapeId shape; shape.index() < wanted.size(); ++shape.value) {
    double& workers = wanted[shape.index()];
    if (workers > 0)
      workers = std::max(workers - static_cast<double>(fleet_.cluster().room(shape)), 1.0);
  }
  return wanted;
}

}  // namespace winnow::driver
