#include "agent/trial_tree.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "os/host.h"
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
      terminate_at_(kNever),
      kill_at_(kNever),
      ended_{.worker = launch.worker, .ending = Ending::kByItself} {}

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

void TrialTree::stop(Ending why, bool at_once) {
  reap();
  if (leader_alive_ && ended_.ending == Ending::kByItself) ended_.ending = why;
  if (at_once) {
    kill_at_ = 0;
  } else {
    terminate();
  }
}

void TrialTree::interrupt() {
  if (ended_.ending == Ending::kByItself) ended_.ending = Ending::kStopped;
  if (signalled_as_a_job_) kill_at_ = std::min(kill_at_, os::now() + grace_);  // it has had SIGTERM
  stop(Ending::kStopped, false);
}

bool TrialTree::reap() {
  os::Harvest harvest = os::reap_children();
  if (forker_ != nullptr) forker_->amend(harvest);
  for (const os::Reaped& process : harvest.reaped) {
    cpu_time_ += process.cpu_time;
    peak_memory_ = std::max(peak_memory_, process.max_rss - inherited_.value_or(0));
    if (process.pid != leader_ || !leader_alive_) continue;
    leader_alive_ = false;
    ended_.exit_code = process.exit_code;
    ended_.signal = process.signal;
    if (process.signal) ended_.detail = os::signal_name(*process.signal);
    terminate_at_ = os::now() + kLinger;
  }
  return !harvest.children_left;
}

Seconds TrialTree::deadline() const {
  return std::min({timeout_at_, measure_at_, terminate_at_, kill_at_, lease_ends_});
}

void TrialTree::advance(Seconds now) {
  if (now >= timeout_at_) {
    timeout_at_ = kNever;
    stop(Ending::kTimedOut, false);
  }
  if (now >= lease_ends_) {
    stop(Ending::kStopped, false);
    kill_at_ = std::min(kill_at_, std::exchange(lease_ends_, kNever) + grace_);
  }
  if (now >= measure_at_) measure_memory(now);
  if (now >= terminate_at_) terminate();
  if (now >= kill_at_) {
    os::signal_processes(processes(), SIGKILL, leader_);
    kill_at_ = now + kKillAgain;
  }
}

void TrialTree::terminate() {
  terminate_at_ = kNever;
  if (kill_at_ != kNever) return;  // a second SIGTERM would interrupt its checkpoint
  kill_at_ = os::now() + grace_;
  os::signal_processes(processes(), SIGTERM, leader_);
  os::signal_processes(processes(), SIGCONT, leader_);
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
  if (memory_limit_ && peak_memory_ > *memory_limit_) stop(Ending::kOverMemory, true);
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
