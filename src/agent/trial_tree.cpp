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

// Lets a `tee` or a resource tracker see its input close and leave by itself.
constexpr Seconds kLinger = 0.1;
// A process can fork between being listed and being killed.
constexpr Seconds kKillAgain = 0.05;
// The processes of a job may get one signal this far apart, when nothing delays its sender.
constexpr Seconds kSignalSpread = 0.1;
constexpr Seconds kFirstLookForHandlers = 0.03;
// From this age on, a trial is taken to have a handler for SIGTERM.
constexpr Seconds kLastLookForHandlers = 1;
constexpr Seconds kEnforcingInterval = 0.1;
constexpr Seconds kShortestInterval = 0.25;
constexpr Seconds kLongestInterval = 10;

}  // namespace

TrialTree::TrialTree(const protocol::Launch& launch, Forker* forker, int in, int out, int err)
    : started_(os::now()),
      grace_(launch.grace),
      lease_ends_(launch.lease_ends),
      signalled_as_a_job_(launch.signalled_as_a_job),
      memory_limit_(launch.memory_limit),
      forker_(forker),
      leader_(start(launch, in, out, err)),
      timeout_at_(started_ + launch.time_limit.value_or(kNever)),
      measure_at_(started_ + (memory_limit_ ? kEnforcingInterval : kShortestInterval)),
      look_for_handlers_at_(started_ + kFirstLookForHandlers),
      ended_{.worker = launch.worker, .ending = Ending::kByItself} {
  if (launch.may_stop_early) saves_.emplace(started_, std::max(grace_, 1.0));
}

pid_t TrialTree::start(const protocol::Launch& launch, int in, int out, int err) {
  if (const auto pid = forker_ != nullptr ? forker_->start(launch, out, err) : std::nullopt) {
    inherited_ = forker_->inherited();
    return *pid;
  }
  os::Program program{.argv = launch.argv,
                      .variables = launch.variables,
                      .workdir = launch.workdir,
                      .cpus = launch.affinity,
                      .in = in,
                      .out = out,
                      .err = err,
                      .dies_with_parent = true};
  if (!launch.function) return os::spawn(program);
  const auto call = python::to_call(*launch.function, launch.workdir, launch.variables);
  program.argv = call.argv;
  program.variables = call.variables;
  program.workdir = launch.function->folder;
  return os::spawn(program);
}

std::vector<pid_t> TrialTree::processes() const {
  return forker_ != nullptr ? forker_->trial_processes() : os::descendants();
}

void TrialTree::stop(Ending why, When when) {
  reap();
  if (leader_alive_ && ended_.ending == Ending::kByItself) ended_.ending = why;
  was_asked_to_stop_ = true;
  if (when == When::kAfterSave && saves_ && kill_at_ == kNever) {
    if (!std::exchange(awaits_save_, true)) saves_->begin_waiting(os::now());
    return;
  }
  terminate_after(when == When::kAfterSignal ? kSignalSpread : 0);
  if (when == When::kKill) kill_at_ = 0;
  if (keeper_was_signalled_) postpone_sigterm();
}

// If the agent asks for a stop too, the signal went to more than this keeper.
void TrialTree::interrupt() {
  if (ended_.ending == Ending::kByItself) ended_.ending = Ending::kStopped;
  keeper_was_signalled_ = true;
  ended_.may_be_cut_short = true;
  terminate_after(kSignalSpread);
  if (was_asked_to_stop_ || signalled_as_a_job_) postpone_sigterm();
}

void TrialTree::terminate_after(Seconds delay) {
  awaits_save_ = false;
  if (kill_at_ != kNever) return;
  terminate_at_ = os::now() + std::min(delay, grace_ / 2);
  kill_at_ = os::now() + grace_;
}

// It still comes in time for a trial that was left out, as it is by `pkill winnow`.
void TrialTree::postpone_sigterm() {
  if (termination_ || kill_at_ == kNever) return;
  terminate_at_ = signalled_as_a_job_ ? kNever : std::max(terminate_at_, kill_at_ - (grace_ / 2));
}

void TrialTree::on_output(bool has_report) {
  const Seconds now = os::now();
  if (saves_ && has_report) saves_->on_report(now);
  // A script has usually set its handlers by the time it prints.
  if (ended_.may_be_cut_short || now - looked_at_output_ < (now - started_) / 4) return;
  looked_at_output_ = now;
  const auto state = leader_alive_ ? os::state_of(leader_) : std::nullopt;
  ended_.may_be_cut_short = state && state->catches_sigterm;
}

void TrialTree::reap() {
  os::ReapResult harvest = os::reap_children();
  if (forker_ != nullptr) forker_->amend(harvest);
  is_gone_ = !harvest.children_left;
  for (const os::Reaped& process : harvest.reaped) {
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
  return std::min({timeout_at_, measure_at_, look_for_handlers_at_, terminate_at_, kill_at_,
                   lease_ends_, saves_ && kill_at_ == kNever ? saves_->due() : kNever});
}

void TrialTree::advance(Seconds now) {
  if (now >= timeout_at_) {
    timeout_at_ = kNever;
    stop(Ending::kTimedOut, When::kNow);
  }
  if (now >= lease_ends_) {
    stop(Ending::kStopped, When::kNow);
    kill_at_ = std::min(kill_at_, std::exchange(lease_ends_, kNever) + grace_);
  }
  if (now >= measure_at_) measure_memory(now);
  if (now >= look_for_handlers_at_) look_for_handlers(now);
  if (saves_ && kill_at_ == kNever && now >= saves_->due()) watch_saves(*saves_, now);
  if (os::now() >= terminate_at_) {
    if (!termination_) termination_.emplace();
    terminate_at_ = termination_->advance(processes(), os::now());
  }
  if (now >= kill_at_) {
    os::signal_processes(processes(), SIGKILL, leader_);
    kill_at_ = now + kKillAgain;
  }
}

// The trial is suspended for the last look, so that it cannot begin a save just after it.
void TrialTree::watch_saves(SaveWatch& saves, Seconds now) {
  constexpr Seconds kTimeToSuspend = 0.05;
  saves.look(processes(), now);
  if (!awaits_save_ || !saves.is_clear(now)) return;
  const std::vector<pid_t> suspended = processes();
  os::signal_processes(suspended, SIGSTOP);
  const auto is_running = [](pid_t pid) {
    const auto state = os::state_of(pid);
    return state && !state->is_stopped && !state->is_zombie;
  };
  while (std::ranges::any_of(suspended, is_running) && os::now() < now + kTimeToSuspend)
    os::sleep_for(0.0001);
  saves.look(processes(), os::now());
  if (saves.is_clear(os::now())) {
    terminate_after(0);
  } else {
    os::signal_processes(suspended, SIGCONT);
  }
}

// One process without a handler can only have died of a SIGTERM, never exited because of it.
void TrialTree::look_for_handlers(Seconds now) {
  const auto has_handler_or_company = [this] {
    const auto state = os::state_of(leader_);
    return (state && state->catches_sigterm) || processes().size() > 1;
  };
  const Seconds age = now - started_;
  ended_.may_be_cut_short =
      ended_.may_be_cut_short || age >= kLastLookForHandlers || has_handler_or_company();
  look_for_handlers_at_ =
      ended_.may_be_cut_short ? kNever : std::min(now + age, started_ + kLastLookForHandlers);
}

void TrialTree::measure_memory(Seconds now) {
  if (!inherited_) {
    peak_memory_ = std::max(peak_memory_, os::resident_memory(processes(), peak_memory_));
  } else {
    peak_memory_ = std::max(peak_memory_, os::memory_added(processes(), forker_->pid()));
  }
  const Seconds interval =
      memory_limit_ ? kEnforcingInterval
                    : std::clamp((now - started_) / 4, kShortestInterval, kLongestInterval);
  measure_at_ =
      now + std::max(interval, 20 * (os::now() - now));  // a large tree is slow to measure
  // No grace: it would go on growing meanwhile.
  if (memory_limit_ && peak_memory_ > *memory_limit_) stop(Ending::kOverMemory, When::kKill);
}

protocol::Ended TrialTree::result() const {
  protocol::Ended ended = ended_;
  ended.duration = os::now() - started_;
  ended.cpu_time = cpu_time_;
  ended.max_rss = peak_memory_;
  if (leader_alive_) {  // the forker died between collecting it and saying so
    ended.ending = Ending::kLost;
    ended.detail = "its fork server was killed";
  }
  // The kernel's high-water mark also catches a spike between two measurements.
  if (ended.ending == Ending::kByItself && memory_limit_ && peak_memory_ > *memory_limit_) {
    ended.ending = Ending::kOverMemory;
  }
  return ended;
}

}  // namespace winnow::agent
