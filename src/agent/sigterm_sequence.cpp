#include "agent/sigterm_sequence.h"

#include <algorithm>
#include <csignal>
#include <vector>

#include "base/text.h"
#include "os/process_info.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

// A reader has this long to pass on the last output and leave by itself.
constexpr Seconds kTimeToDrain = 0.1;

enum class Role : std::uint8_t { kProgram, kShell, kLauncher, kReader };

struct Process {
  pid_t pid = 0;
  os::ProcessState state;
  Role role = Role::kProgram;
  const Process* parent = nullptr;
  bool is_spared = false;  // An ancestor is responsible for stopping it.
  bool awaits_child = false;
};

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// For Python, the program is the script or the module that it runs.
std::string_view program_of(const std::vector<std::string>& arguments) {
  if (!base_name(arguments[0]).starts_with("python")) return base_name(arguments[0]);
  const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
  const auto name = std::find_if_not(arguments.begin() + 1, arguments.end(), is_option);
  return name != arguments.end() ? base_name(*name) : "";
}

Role role_of(pid_t pid, const os::ProcessState& state) {
  const std::vector<std::string> arguments = os::arguments_of(pid);
  const std::string_view program = program_of(arguments);
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, program) > 0;
  };
  if (is_one_of({"sh", "ash", "bash", "dash", "ksh", "zsh", "fish", "csh", "tcsh"}))
    return Role::kShell;
  if (is_one_of({"uv",
                 "uvx",
                 "pixi",
                 "poetry",
                 "pipenv",
                 "pdm",
                 "hatch",
                 "conda",
                 "mamba",
                 "micromamba",
                 "torchrun",
                 "torch.distributed.run",
                 "torch.distributed.launch",
                 "accelerate",
                 "accelerate-launch",
                 "deepspeed",
                 "deepspeed.launcher.launch",
                 "timeout",
                 "time",
                 "flock",
                 "xargs",
                 "make",
                 "strace",
                 "setsid"}))
    return Role::kLauncher;
  return !state.catches_sigterm && os::reads_from_pipe(pid) ? Role::kReader : Role::kProgram;
}

bool is_wrapper(const Process& process) {
  return process.role == Role::kShell || process.role == Role::kLauncher;
}

// `idle_for` is the time since the trial last had a program that was no wrapper or reader.
bool waits_for_others(const Process& process, Seconds idle_for) {
  if (is_wrapper(process)) return process.awaits_child;
  return process.role == Role::kReader && idle_for < kTimeToDrain;
}

std::vector<Process> inspect(std::span<const pid_t> pids) {
  std::vector<Process> all;
  all.reserve(pids.size());
  for (const pid_t pid : pids) {
    const auto state = os::state_of(pid);
    if (!state || state->is_zombie) continue;
    const auto parent = std::ranges::find(all, state->parent, &Process::pid);
    const Process process{pid, *state, role_of(pid, *state),
                          parent != all.end() ? &*parent : nullptr};
    // A child that ignores the signal would keep its parent from ever getting it.
    if (parent != all.end() && process.role != Role::kReader &&
        (!state->ignores_sigterm || is_wrapper(process)))
      parent->awaits_child = true;
    all.push_back(process);
  }
  return all;
}

}  // namespace

Seconds SigtermSequence::advance(std::span<const pid_t> processes, Seconds now) {
  std::vector<Process> all = inspect(processes);
  if (stages_.empty() || std::ranges::count(all, Role::kProgram, &Process::role) > 0)
    busy_at_ = now;
  std::vector<pid_t> to_signal;
  std::vector<pid_t> to_wake;
  for (Process& process : all) {
    const Process* parent = process.parent;
    // What a shell starts in answer to its signal is part of that answer.
    const auto parent_stage = parent != nullptr ? stages_.find(parent->pid) : stages_.end();
    const bool is_answer = parent_stage != stages_.end() && !stages_.contains(process.pid) &&
                           parent_stage->second == Stage::kSignalled;
    process.is_spared =
        parent != nullptr && (parent->is_spared || !is_wrapper(*parent) || is_answer);
    if (process.is_spared) {
      if (process.state.is_stopped) to_wake.push_back(process.pid);
      continue;
    }
    Stage& stage = stages_[process.pid];
    if (process.role == Role::kShell && stage == Stage::kSeen) {
      os::signal_processes({process.pid}, SIGSTOP);
      stage = Stage::kSuspended;
      acted_at_ = now;
      continue;
    }
    const bool must_wait = waits_for_others(process, now - busy_at_);
    if (stage != Stage::kSignalled && !must_wait) to_signal.push_back(process.pid);
    if (process.state.is_stopped && !(must_wait && process.role == Role::kShell))
      to_wake.push_back(process.pid);
  }
  for (const pid_t pid : to_signal) stages_[pid] = Stage::kSignalled;
  os::signal_processes(to_signal, SIGTERM);
  os::signal_processes(to_signal, SIGCONT);
  os::signal_processes(to_wake, SIGCONT);
  if (!to_signal.empty()) acted_at_ = now;
  return now + std::clamp((now - acted_at_) / 2, 0.001, 0.05);
}

}  // namespace winnow::agent
