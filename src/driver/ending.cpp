// How a driver's run ends: stopping its trials, and what it makes of the result.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "driver/driver.h"

namespace winnow::driver {
namespace {

// A node has this long after the grace period to say that a trial has ended. Its agent needs two
// seconds of that to replace a keeper that is stuck.
constexpr Seconds kTimeToReport = 4;
constexpr Seconds kRemoteTimeToReport = 10;

}  // namespace

void Driver::stop(ExitStatus verdict) {
  if (verdict.exit_code > kExitSignal) {
    const auto is_here = [this](const Worker& worker) {
      return fleet_.pool_of(worker.grant.node).is_local();
    };
    for (auto& [trial, attempt] : attempts_) {
      attempt.told_to_stop = true;
      attempt.maybe_signalled = std::ranges::any_of(attempt.workers, is_here);
    }
    // A terminal's Ctrl-C never reaches trials, which have process groups of their own.
    was_signalled_ = verdict.exit_code != kExitSignal + SIGINT;
    if (was_signalled_) {
      revoke_ends([this](NodeId node) { return fleet_.pool_of(node).is_local(); },
                  "winnow was told to stop", advanced_at_);
    }
  }
  halt(std::move(verdict), Urgency::kTerminate);
}

void Driver::hurry() {
  if (!halt_) return;
  // With no trial left, what it waits for is the database.
  urgency_ = urgency_ < Urgency::kKill && !attempts_.empty() ? Urgency::kKill : Urgency::kLeave;
}

// The first reason stands, unless it only asked to drain.
void Driver::halt(ExitStatus verdict, Urgency urgency) {
  if (urgency <= urgency_) return;
  if (!attempts_.empty()) {
    ports_.observer.notice(fmt::format("{}; {} {}", verdict.why,
                                       urgency == Urgency::kDrain ? "waiting for" : "stopping",
                                       count_of(std::ssize(attempts_), "running trial")));
  }
  halt_ = std::move(verdict);
  urgency_ = urgency;
  board_.note_change();
}

// After a write of uncertain outcome, nothing more is written. On a full disk, nothing is until the
// trials have stopped, so that they cannot take the room that was set aside for recording that.
void Driver::fail_store(const StoreError& error) {
  if (std::exchange(store_failed_, true)) return;
  may_use_reserve_ = dynamic_cast<const DiskFull*>(&error) != nullptr;
  stop({kExitStore, "results cannot be stored"});
  halt_ = {kExitStore, error.what()};
}

bool Driver::disk_is_full() {
  try {
    ports_.ledger.check_room();
    return false;
  } catch (const StoreError& error) {
    fail_store(error);
    return true;
  }
}

void Driver::stop_attempts(Seconds now) {
  if (urgency_ < Urgency::kTerminate) return;
  // It falls to the next run to wait for their leases.
  while (!lease_expires_at_.all().empty()) write_off(lease_expires_at_.all().begin()->first, now);
  if (std::exchange(urgency_applied_, urgency_) == urgency_) {
    abandon_overdue(now);
    return;
  }
  stopped_at_ = now;
  const When gently = was_signalled_ ? When::kAfterSignal : When::kNow;
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    Attempt& attempt = (next++)->second;
    const bool launched = attempt.launched;
    if (launched) tell_of_folders(attempt);
    interrupt(attempt, urgency_ >= Urgency::kKill ? When::kKill : gently, now);
    if (launched && urgency_ == Urgency::kLeave) abandon(attempt, now);
  }
}

// `since` is when the run or the node began. One that came late does not give a whole limit.
void Driver::note_limit(Attempt& attempt, Seconds since, Seconds now) {
  attempt.had_whole_limit = !attempt.told_to_stop && attempt.is_first_on_node &&
                            now - attempt.started_at >= (now - since) / 4;
}

Seconds Driver::overdue_at(const Attempt& attempt) const {
  Seconds margin = kTimeToReport;
  for (const Worker& worker : attempt.workers) {
    if (!worker.ended && worker.returning > 0) return kNever;
    if (!fleet_.pool_of(worker.grant.node).is_local()) margin = kRemoteTimeToReport;
  }
  return stopped_at_ + (urgency_ < Urgency::kKill ? sweep_.limits.grace : 0) + margin;
}

// It falls to the next run to see that their processes are gone.
void Driver::abandon_overdue(Seconds now) {
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    Attempt& attempt = (next++)->second;
    if (now < overdue_at(attempt)) continue;
    warn({attempt.id, "its node has not said that it ended, and is not waited for any longer"});
    abandon(attempt, now);
  }
}

void Driver::tell_of_folders(const Attempt& attempt) {
  for (const Worker& worker : attempt.workers) {
    if (worker.ended || fleet_.member(worker.grant.node).folders.directory.empty()) continue;
    if (urgency_ == Urgency::kLeave) {
      warn({attempt.id, "there is no time to copy its folder back from " + worker.node_name +
                            ", so what this attempt wrote there is lost"});
    } else if (worker.returning > 0) {
      ports_.observer.notice(fmt::format("waiting: {} of trial {} is being copied back",
                                         format_size(worker.returning), attempt.id.trial.value));
    }
  }
}

void Driver::conclude(Seconds now) {
  if (urgency_ >= Urgency::kKill || store_failed_) confirm_due(kNever);
  if (!attempts_.empty() || !recent_ends_.empty() || (!halt_ && has_trials_to_start())) return;
  if (store_failed_ && !may_use_reserve_) {
    verdict_ = halt_;
    return;
  }
  if (batch_.locked_since() && !store_failed_ && urgency_ < Urgency::kLeave) return;
  try {
    if (store_failed_) ports_.ledger.use_reserve();
    if (has_had_node_) batch_.add(TimeSpent{now - started_at_});
    if (admission_.search().is_used_up() && admission_.new_left() == 0) batch_.add(SpaceUsedUp{});
    commit(now);
  } catch (const StoreLocked&) {
    batch_.note_locked(now);
    if (!store_failed_ && urgency_ < Urgency::kLeave) return;
    ports_.observer.notice("sweep.db is locked, so the trials that ended last will run again");
    if (!halt_) halt_ = {kExitPaused, "sweep.db is locked"};
    verdict_ = halt_;
    return;
  } catch (const StoreError& error) {
    fail_store(error);
  }
  verdict_ = final_verdict(now);
}

ExitStatus Driver::final_verdict(Seconds now) const {
  ExitStatus verdict = halt_ ? *halt_ : rules_.check(now).value_or(ExitStatus());
  if (verdict.exit_code == kExitPaused && !has_trials_to_start()) verdict = {};
  if (verdict.exit_code != kExitFinished) return verdict;
  const search::Search& search = admission_.search();
  if (!search.problem().empty()) return {kExitGaveUp, search.problem()};
  if (search.is_used_up() && tally_.counts() == Counts())
    return {kExitGaveUp, "no point passes the constraints"};
  if (tally_.counts()[State::kCompleted] == completed_outside_) {
    return {kExitGaveUp, fmt::format("{}{}no trial {}has completed", verdict.why,
                                     verdict.why.empty() ? "" : ", and ",
                                     completed_outside_ > 0 ? "in the space " : "")};
  }
  if (!sweep_.objectives.empty() && !progress(now).leader) {
    return {kExitGaveUp,
            sweep_.search.repeats > 1
                ? "no configuration has completed all its repeats"
                : "no completed trial has reported " + quote(sweep_.objectives.back().metric)};
  }
  if (verdict.why.empty() && search.is_used_up()) verdict.why = "the space is used up";
  return verdict;
}

}  // namespace winnow::driver
