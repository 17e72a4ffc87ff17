// The driver's handlers, and the starting of trials. How a run ends is in ending.cpp.
#include "driver/driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"

namespace winnow::driver {
namespace {

constexpr int kMostStartsPerPass = 256;
constexpr int kMostWarnings = 10;

}  // namespace

Driver::Driver(const config::Sweep& sweep, const Start& start, Ports ports)
    : sweep_(sweep),
      ports_(ports),
      trials_lock_(start.trials_lock),
      started_at_(start.time),
      fleet_(sweep.resources),
      admission_(sweep, start.standing, ports.ledger, fleet_),
      launcher_(sweep, fleet_, start.directory),
      journal_(ports.ledger),
      rules_(sweep, start.standing, start.time),
      tally_(start.standing, sweep.objective),
      board_(ports.observer),
      time_recorded_at_(start.time) {}

void Driver::on_joined(NodeId node, config::Offer offer, Seconds now) {
  ports_.agents.send(node, protocol::Setup{trials_lock_, offer.listed_gpus});
  fleet_.join(node, std::move(offer), now);
  board_.note_change();
}

void Driver::on_message(NodeId node, protocol::ToDriver message, Seconds now) {
  if (!std::holds_alternative<protocol::Reported>(message)) board_.note_change();
  match(
      message, [&](const protocol::Ready&) { fleet_.set_phase(node, Fleet::Phase::kReady); },
      [&](protocol::Conditions& conditions) { fleet_.set_conditions(node, std::move(conditions)); },
      [&](const protocol::ClaimAnswer& answer) { on(answer, now); },
      [&](const protocol::Placed& placed) { on(placed, now); },
      [&](const protocol::Reported& reported) { on(reported, now); },
      [&](const protocol::Warning& warning) { on(warning); },
      [&](const protocol::Ended& ended) { on(ended, now); },
      // These two are for the pool.
      [](const protocol::Refusal&) {}, [](const protocol::Welcome&) {});
}

void Driver::on_lost(NodeId node, const std::string& why, Seconds now) {
  fleet_.set_phase(node, Fleet::Phase::kLost);
  board_.note_change();
  std::vector<protocol::Ended> lost;
  for (const auto& [trial, attempt] : attempts_) {
    if (attempt.grant.node != node) continue;
    lost.push_back({.attempt = attempt.id,
                    .ending = protocol::Ending::kLost,
                    .detail = "its node was lost: " + why,
                    .duration = now - attempt.started_at});
  }
  ports_.observer.notice(fmt::format("lost {}, and with it {}: {}", fleet_.member(node).offer.name,
                                     count_of(std::ssize(lost), "running trial"), printable(why)));
  for (const protocol::Ended& ended : lost) on(ended, now);
  for (auto claim = claims_.begin(); claim != claims_.end();) {
    const auto current = claim++;
    const auto& grant = current->second.grant;
    if (grant && grant->node == node) give_up_claim(std::move(claims_.extract(current).mapped()));
  }
}

void Driver::on_request(const StopRequest& request) {
  if (request.kind == StopRequest::Kind::kCancel) {
    to_cancel_.insert(request.trial);
  } else {
    halt({kExitPaused, "winnow stop asked for it"},
         request.kind == StopRequest::Kind::kDrain ? Urgency::kDrain : Urgency::kTerminate);
  }
}

void Driver::on(const protocol::ClaimAnswer& answer, Seconds now) {
  auto claim = claims_.extract(answer.ticket);
  if (claim.empty()) return;
  if (answer.granted && !halt_) {
    start(std::move(claim.mapped()), now);
  } else {
    give_up_claim(std::move(claim.mapped()));
  }
}

void Driver::on(const protocol::Placed& placed, Seconds now) {
  Attempt* attempt = find(placed.attempt);
  if (attempt == nullptr) return;
  attempt->cpus = placed.cpus;
  journal_.changes().emplace_back(launcher_.record(*attempt, placed));
  journal_.expect(0, now);
}

void Driver::on(const protocol::Reported& reported, Seconds now) {
  Attempt* attempt = find(reported.attempt);
  if (attempt == nullptr) return;
  // Nodes cannot be held back while the driver waits for their trials to end.
  if (journal_.is_overfull() && urgency_ >= Urgency::kTerminate) attempt->lost_reports = true;
  if (attempt->lost_reports) return;
  for (const protocol::Reading& reading : reported.readings) {
    if (attempt->readings.add(reading) || std::exchange(attempt->dropped_a_name, true)) continue;
    on(protocol::Warning{
        reported.attempt,
        fmt::format("it reports over {}; {} and other new ones are dropped",
                    count_of(Readings::kMostNames, "metric"), quote(reading.name))});
  }
  reporting_.insert(reported.attempt.trial);
  journal_.expect(reported.readings.size(), now);
}

void Driver::on(const protocol::Warning& warning) {
  if (warning.attempt && disk_is_full()) return;
  const std::string subject =
      warning.attempt ? fmt::format("trial {}: ", warning.attempt->trial.value) : "";
  const std::string line = "warning: " + subject + printable(warning.text);
  if (!warning.attempt || ++warnings_ <= kMostWarnings) {
    ports_.observer.notice(line);
    return;
  }
  if (warnings_ == kMostWarnings + 1) ports_.observer.notice("more warnings are in winnow.log");
  warnings_ = kMostWarnings + 1;
  ports_.observer.trace(line);
}

void Driver::on(const protocol::Ended& ended, Seconds now) {
  Attempt* attempt = find(ended.attempt);
  if (attempt == nullptr) return;
  const TrialId trial = ended.attempt.trial;
  AttemptEnded result = judge(*attempt, ended, sweep_, now);
  if (result.outcome == Outcome::kFailed && disk_is_full()) {
    result.outcome = Outcome::kInterrupted;
    result.state = State::kQueued;
    result.detail += ", on a full disk";
  }
  if (result.outcome == Outcome::kFailed) {
    ports_.observer.failure({ended.attempt, attempt->params, result.detail, ended.tail,
                             result.state == State::kQueued});
  }
  if (result.objective && attempt->readings.is_inherited()) {
    on(protocol::Warning{ended.attempt,
                         "this attempt reported no objective, so an earlier one's counts"});
  }
  if (result.state == State::kQueued) admission_.requeue(trial);
  if (result.state == State::kQueued && attempt->cancelled) to_cancel_.insert(trial);
  tally_.on_end(result, now - attempt->started_at);
  rules_.on_end(trial, result.outcome, result.state, result.objective);
  attempt->readings.drain(journal_.changes(), now);
  journal_.add(std::move(result));
  fleet_.cluster().release(attempt->grant);
  reporting_.erase(trial);
  attempts_.erase(trial);
}

Attempt* Driver::find(AttemptId id) {
  const auto found = attempts_.find(id.trial);
  return found != attempts_.end() && found->second.id == id ? &found->second : nullptr;
}

Seconds Driver::advance(Seconds now) {
  if (verdict_) return kNever;
  if (auto reason = rules_.check(now)) stop(std::move(*reason));
  if (now >= rules_.deadlines().kill) urgency_ = std::max(urgency_, Urgency::kKill);
  if (now >= rules_.deadlines().leave) urgency_ = Urgency::kLeave;
  stop_attempts(now);
  const bool more_to_do = work(now);
  stop_attempts(now);
  conclude(now);
  if (verdict_) return kNever;

  hold_back(journal_.is_overfull() && urgency_ < Urgency::kTerminate);
  if (now >= board_.due()) {
    board_.post({fleet_, attempts_, has_trials_to_start() ? admission_.next_shape() : std::nullopt,
                 is_at_jobs_limit() ? sweep_.limits.jobs : std::nullopt, journal_.locked_since(),
                 halt_ ? std::optional(halt_->why) : std::nullopt},
                now);
  }
  Seconds next = more_to_do ? now : board_.due();
  if (!store_failed_) next = std::min(next, journal_.due());
  if (urgency_ < Urgency::kTerminate) next = std::min(next, rules_.next_check());
  if (sweep_.search.time && !halt_) {
    next = std::min(next, now + std::clamp(*sweep_.search.time / 100, 1.0, 60.0));
  }
  const Deadlines& deadlines = rules_.deadlines();
  return std::min(next, urgency_ < Urgency::kKill ? deadlines.kill : deadlines.leave);
}

void Driver::hold_back(bool held) {
  if (std::exchange(holding_back_, held) == held) return;
  ports_.agents.hold_back(held);
  for (auto& [trial, attempt] : attempts_) attempt.was_held_back = attempt.was_held_back || held;
}

// All that uses the ledger. True if there is more of it to do at once.
bool Driver::work(Seconds now) {
  if (store_failed_ || (journal_.locked_since() && now < journal_.due())) return false;
  try {
    if (journal_.locked_since() || admission_.awaits_commit()) commit(now);
    for (const TrialId trial : std::set(to_cancel_)) cancel(trial, now);
    const bool more = admit(now);
    record_time(now);
    if (now >= journal_.due()) commit(now);
    return more;
  } catch (const LedgerLocked&) {
    journal_.note_locked(now);
    board_.note_change();
  } catch (const StoreError& error) {
    fail_store(error);
  }
  return false;
}

bool Driver::admit(Seconds now) {
  for (int count = 0; count < kMostStartsPerPass; ++count) {
    if (halt_ || is_at_jobs_limit()) return false;
    auto pick = admission_.next();
    if (!pick) return admission_.is_searching();
    board_.note_change();
    if (!pick->grant) {
      reject(std::move(pick->candidate), now);
      return true;  // the rules may have something to say about that
    }
    if (pick->grant->devices.empty()) {
      start(std::move(*pick), now);
    } else {
      ports_.agents.send(pick->grant->node,
                         protocol::Claim{++tickets_, fleet_.gpu_ids(*pick->grant)});
      claims_.emplace(tickets_, std::move(*pick));
    }
  }
  return true;
}

TrialId Driver::enrol(Candidate& candidate) {
  if (auto admitted = admission_.admit(candidate)) {
    journal_.add(std::move(*admitted));
    ++tally_.counts()[State::kQueued];
  }
  const TrialId trial = candidate.trial.value_or(TrialId());
  rules_.on_start(trial);
  return trial;
}

void Driver::start(Pick pick, Seconds now) {
  Candidate& candidate = pick.candidate;
  const AttemptId id{enrol(candidate), candidate.past.attempts + 1};
  const Objective* objective = sweep_.objective ? &*sweep_.objective : nullptr;
  const auto [entry, is_new] = attempts_.emplace(
      id.trial, Attempt{id, candidate.past, std::move(candidate.params), candidate.need,
                        std::move(pick.grant).value_or(schedule::Grant()), now,
                        Readings(id, objective, std::move(candidate.earlier))});
  ensure(is_new, "a trial runs once at a time");
  auto [launch, started] = launcher_.prepare(entry->second);
  journal_.add(std::move(started));
  unlaunched_.push_back(std::move(launch));
  tally_.counts().move(State::kQueued, State::kRunning);
}

void Driver::reject(Candidate candidate, Seconds now) {
  const TrialId trial = enrol(candidate);
  const std::string why = fleet_.misfit(candidate.need.shape);
  journal_.add(TrialClosed{trial, State::kFailed, Reason::kUnschedulable, why, now});
  tally_.counts().move(State::kQueued, State::kFailed);
  rules_.on_end(trial, Outcome::kFailed, State::kFailed, std::nullopt);
  ports_.observer.failure({{trial, 0}, candidate.params, why, "", false});
}

void Driver::give_up_claim(Pick pick) {
  if (pick.grant) fleet_.cluster().release(*pick.grant);
  admission_.put_back(std::move(pick.candidate));
}

void Driver::cancel(TrialId trial, Seconds now) {
  // One that is about to start is left for a later pass.
  if (std::ranges::any_of(claims_,
                          [&](auto& claim) { return claim.second.candidate.trial == trial; })) {
    return;
  }
  if (const auto running = attempts_.find(trial); running != attempts_.end()) {
    Attempt& attempt = running->second;
    if (!attempt.launched) commit(now);
    attempt.cancelled = true;
    attempt.told_to_stop = true;
    ports_.agents.send(attempt.grant.node, protocol::Stop{attempt.id, false});
    ports_.observer.notice(fmt::format("cancelling trial {}", trial.value));
  } else if (admission_.withdraw(trial)) {
    journal_.add(TrialClosed{trial, State::kCancelled, {}, "winnow stop asked for it", now});
    tally_.counts().move(State::kQueued, State::kCancelled);
    board_.note_change();
  }
  to_cancel_.erase(trial);
}

void Driver::commit(Seconds now) {
  for (const TrialId trial : std::exchange(reporting_, {})) {
    attempts_.at(trial).readings.drain(journal_.changes(), now);
  }
  if (journal_.locked_since()) board_.note_change();
  journal_.commit();
  admission_.on_commit();
  for (protocol::Launch& launch : std::exchange(unlaunched_, {})) {
    Attempt* attempt = find(launch.attempt);
    if (attempt == nullptr) continue;
    attempt->launched = true;
    ports_.agents.send(attempt->grant.node, std::move(launch));
  }
}

// Along with other commits, and on its own only where a budget depends on it.
void Driver::record_time(Seconds now) {
  if (now - time_recorded_at_ < 1 || !(sweep_.search.time || now >= journal_.due())) return;
  time_recorded_at_ = now;
  journal_.add(TimeSpent{now - started_at_});
}

bool Driver::has_trials_to_start() const {
  return tally_.counts()[State::kQueued] > 0 || admission_.new_left() != 0;
}

bool Driver::is_at_jobs_limit() const {
  return sweep_.limits.jobs && std::ssize(attempts_) + std::ssize(claims_) >= *sweep_.limits.jobs;
}

Progress Driver::progress(Seconds now) const {
  Progress progress = tally_.progress(admission_.new_left(), attempts_, now);
  if (sweep_.search.time) {
    progress.time_left =
        std::clamp(rules_.search_ends() - now, 0.0, progress.time_left.value_or(kNever));
  }
  if (halt_ || journal_.locked_since()) progress.time_left.reset();
  return progress;
}

}  // namespace winnow::driver
