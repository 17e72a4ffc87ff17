#include "agent/trial_tree.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "os/host.h"
#include "os/process_info.h"
#include "os/process_tree.h"
#include "os/spawn.h"
#include "python/runner.h"

namespace winnow::agent {
namespace {

using protocol::Ending;

// This delay lets a `tee` or a resource tracker see its input close and leave by itself.
constexpr Seconds kLinger = 0.1;
// A process can fork between being listed and being killed.
constexpr Seconds kKillAgain = 0.05;
// The processes of a job may get one signal this far apart, when nothing delays its sender.
constexpr Seconds kSignalSpread = 0.1;
constexpr Seconds kFirstHandlerCheck = 0.03;
// From this age on, a trial is taken to have a handler for SIGTERM.
constexpr Seconds kLastHandlerCheck = 1;
constexpr Seconds kEnforcingInterval = 0.1;
constexpr Seconds kShortestInterval = 0.25;
constexpr Seconds kLongestInterval = 10;

}  // namespace

TrialTree::TrialTree(const protocol::Assignment& assignment, ForkHelper* helper, int in, int out,
                     int err)
    : started_(os::now()),
      grace_(assignment.launch.grace),
      lease_expires_at_(assignment.lease_expires_at),
      hold_(assignment.hold),
      signalled_as_a_job_(assignment.signalled_as_a_job),
      memory_limit_(assignment.launch.memory_limit),
      helper_(helper),
      leader_(start(assignment, in, out, err)),
      timeout_at_(started_ + assignment.launch.time_limit.value_or(kNever)),
      measure_at_(started_ + (memory_limit_ ? kEnforcingInterval : kShortestInterval)),
      check_for_handlers_at_(started_ + kFirstHandlerCheck),
      ended_{.worker = assignment.launch.worker, .ending = Ending::kByItself} {
  if (assignment.launch.may_stop_early) saves_.emplace(started_, std::max(grace_, 1.0));
}

pid_t TrialTree::start(const protocol::Assignment& assignment, int in, int out, int err) {
  if (const auto pid = helper_ != nullptr ? helper_->start(assignment, out, err) : std::nullopt) {
    inherited_ = helper_->inherited();
    return *pid;
  }
  const protocol::Launch& launch = assignment.launch;
  os::Program program{.argv = launch.argv,
                      .variables = launch.variables,
                      .workdir = launch.workdir,
                      .cpus = assignment.affinity,
                      .in = in,
                      .out = out,
                      .err = err,
                      .dies_with_parent = true};
  if (!launch.function) return os::spawn(program);
  const auto call = python::call_command(*launch.function, launch.workdir, launch.variables);
  program.argv = call.argv;
  program.variables = call.variables;
  program.workdir = launch.function->folder;
  return os::spawn(program);
}

std::vector<pid_t> TrialTree::processes() const {
  return helper_ != nullptr ? helper_->trial_processes() : os::descendants();
}

void TrialTree::suspend() {
  constexpr int kMostRounds = 100;
  if (suspended_at_) return;
  reap();
  std::vector<pid_t> suspended;
  // A process may fork before its signal arrives.
  for (int round = 0; hold_ > 0 && phase_ == Phase::kRunning && round < kMostRounds; ++round) {
    std::vector<pid_t> found = processes();
    if (round > 0 && found == suspended) {
      suspended_at_ = os::now();
      kill_at_ = os::now() + hold_;
      return;
    }
    suspended = std::move(found);
    os::suspend_processes(suspended, kSignalSpread);
    reap();
  }
  os::signal_processes(suspended, SIGCONT);
  stop(Ending::kStopped, When::kNow);
}

void TrialTree::resume(Seconds lease_expires_at) {
  lease_expires_at_ = lease_expires_at;
  if (!suspended_at_ || !leader_alive_ || os::now() >= kill_at_ || was_asked_to_stop_) return;
  const Seconds pause = os::now() - *suspended_at_;
  suspended_at_.reset();
  started_ += pause;
  timeout_at_ += pause;
  kill_at_ = kNever;
  os::signal_processes(processes(), SIGCONT);
}

void TrialTree::stop(Ending why, When when) {
  reap();
  if (suspended_at_) {
    was_asked_to_stop_ = true;
    kill_at_ = 0;
    return;
  }
  const bool waits =
      (when == When::kAfterSave || when == When::kPause) && saves_ && phase_ < Phase::kInGrace;
  if (leader_alive_ && ended_.ending == Ending::kByItself && !(waits && when == When::kPause))
    ended_.ending = why;
  was_asked_to_stop_ = true;
  if (waits) {
    if (!awaits_save()) saves_->begin_waiting(os::now());
    phase_ = Phase::kAwaitingSave;
    return;
  }
  terminate_after(when == When::kAfterSignal ? kSignalSpread : 0);
  if (when == When::kKill) kill_at_ = 0;
  if (keeper_was_signalled_) postpone_sigterm();
}

// If the agent asks for a stop too, the signal went to more than this keeper.
void TrialTree::interrupt() {
  if (suspended_at_) return stop(Ending::kLost, When::kKill);
  if (ended_.ending == Ending::kByItself) ended_.ending = Ending::kStopped;
  keeper_was_signalled_ = true;
  ended_.may_be_cut_short = true;
  terminate_after(kSignalSpread);
  if (was_asked_to_stop_ || signalled_as_a_job_) postpone_sigterm();
}

void TrialTree::terminate_after(Seconds delay) {
  if (phase_ >= Phase::kInGrace) return;
  phase_ = Phase::kInGrace;
  terminate_at_ = os::now() + std::min(delay, grace_ / 2);
  kill_at_ = os::now() + grace_;
}

// The SIGTERM still comes in time if the outside signal missed the trial, as `pkill winnow` does.
void TrialTree::postpone_sigterm() {
  if (phase_ != Phase::kInGrace) return;
  terminate_at_ = signalled_as_a_job_ ? kNever : std::max(terminate_at_, kill_at_ - (grace_ / 2));
}

void TrialTree::on_output(bool has_report) {
  const Seconds now = os::now();
  if (saves_ && has_report) saves_->on_report(now);
  // A script has usually set its handlers by the time it prints.
  if (ended_.may_be_cut_short || now - checked_on_output_at_ < (now - started_) / 4) return;
  checked_on_output_at_ = now;
  const auto state = leader_alive_ ? os::state_of(leader_) : std::nullopt;
  ended_.may_be_cut_short = state && state->catches_sigterm;
}

void TrialTree::reap() {
  os::ReapResult result = os::reap_children();
  if (helper_ != nullptr) helper_->add_trial_exit(result);
  is_gone_ = !result.children_left;
  for (const os::Reaped& process : result.reaped) {
    cpu_time_ += process.cpu_time;
    peak_memory_ = std::max(peak_memory_, process.max_rss - inherited_.value_or(0));
    if (process.pid != leader_ || !leader_alive_) continue;
    leader_alive_ = false;
    ended_.exit_code = process.exit_code;
    ended_.signal = process.signal;
    if (process.signal) ended_.detail = os::signal_name(*process.signal);
    const bool had_sigterm =
        process.signal == SIGTERM || process.exit_code == kExitSignal + SIGTERM;
    ended_.may_be_cut_short = ended_.may_be_cut_short || had_sigterm;
    terminate_after(kLinger);
    if (had_sigterm) postpone_sigterm();
  }
}

Seconds TrialTree::deadline() const {
  if (suspended_at_) return kill_at_;
  return std::min({timeout_at_, measure_at_, check_for_handlers_at_, terminate_at_, kill_at_,
                   lease_expires_at_, saves_ && phase_ < Phase::kInGrace ? saves_->due() : kNever});
}

void TrialTree::advance(Seconds now) {
  if (now >= lease_expires_at_) {
    const Seconds expired_at = std::exchange(lease_expires_at_, kNever);
    suspend();
    if (!suspended_at_) kill_at_ = std::min(kill_at_, expired_at + grace_);
  }
  if (!suspended_at_) supervise(now);
  if (now >= kill_at_) {
    was_asked_to_stop_ = true;
    os::signal_processes(processes(), SIGKILL, leader_);
    kill_at_ = now + kKillAgain;
  }
}

void TrialTree::supervise(Seconds now) {
  if (now >= timeout_at_) {
    timeout_at_ = kNever;
    stop(Ending::kTimedOut, When::kNow);
  }
  if (now >= measure_at_) measure_memory(now);
  if (now >= check_for_handlers_at_) check_for_handlers(now);
  if (saves_ && phase_ < Phase::kInGrace && now >= saves_->due()) watch_saves(*saves_, now);
  if (os::now() >= terminate_at_) {
    phase_ = Phase::kTerminating;
    terminate_at_ = sigterms_.advance(processes(), os::now());
  }
}

// The trial is suspended for the last scan, so that it cannot begin a save just after it.
void TrialTree::watch_saves(SaveWatch& saves, Seconds now) {
  saves.scan(processes(), now);
  if (!awaits_save() || !saves.can_stop(now)) return;
  const std::vector<pid_t> suspended = processes();
  os::suspend_processes(suspended, 0.05);
  saves.scan(processes(), os::now());
  if (saves.can_stop(os::now())) {
    stop(Ending::kStopped, When::kNow);
  } else {
    os::signal_processes(suspended, SIGCONT);
  }
}

// One process without a handler can only have died of a SIGTERM, never exited because of it.
void TrialTree::check_for_handlers(Seconds now) {
  const auto has_handler_or_children = [this] {
    const auto state = os::state_of(leader_);
    return (state && state->catches_sigterm) || processes().size() > 1;
  };
  const Seconds age = now - started_;
  ended_.may_be_cut_short =
      ended_.may_be_cut_short || age >= kLastHandlerCheck || has_handler_or_children();
  check_for_handlers_at_ =
      ended_.may_be_cut_short ? kNever : std::min(now + age, started_ + kLastHandlerCheck);
}

void TrialTree::measure_memory(Seconds now) {
  const Bytes memory =
      inherited_ ? os::memory_added(processes(), helper_->pid())
                 : os::resident_memory(
                       processes(), std::min(peak_memory_, memory_limit_.value_or(peak_memory_)));
  peak_memory_ = std::max(peak_memory_, memory);
  const Seconds interval =
      memory_limit_ ? kEnforcingInterval
                    : std::clamp((now - started_) / 4, kShortestInterval, kLongestInterval);
  measure_at_ =
      now + std::max(interval, 20 * (os::now() - now));  // A large tree is slow to measure.
  // The trial gets no grace period, because it would go on growing.
  if (memory_limit_ && memory > *memory_limit_) stop(Ending::kOverMemory, When::kKill);
}

protocol::Ended TrialTree::result() const {
  protocol::Ended ended = ended_;
  ended.duration = suspended_at_.value_or(os::now()) - started_;
  ended.cpu_time = cpu_time_;
  ended.max_rss = peak_memory_;
  if (suspended_at_) {
    ended.ending = Ending::kLost;
    ended.detail = "it was killed while it was suspended";
  } else if (leader_alive_) {  // The fork helper died between reaping the trial and saying so.
    ended.ending = Ending::kLost;
    ended.detail = "its fork server was killed";
  }
  return ended;
}

}  // namespace winnow::agent
