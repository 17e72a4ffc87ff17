#include "run/hooks.h"

#include <fmt/core.h>

#include "base/json.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process_tree.h"
#include "os/spawn.h"

namespace winnow::run {
namespace {

constexpr Seconds kShortestInterval = 1;
constexpr Seconds kPollInterval = 0.1;

}  // namespace

bool Hooks::has(config::Hook hook) const {
  return !loaded_.sweep.hooks.at(static_cast<std::size_t>(hook)).empty();
}

void Hooks::tell(config::Hook hook, Table event) {
  State& state = states_.at(static_cast<std::size_t>(hook));
  state.event = std::move(event);
  ++state.count;
}

Seconds Hooks::advance(Seconds now) {
  Seconds due = kNever;
  for (std::size_t hook = 0; hook < states_.size(); ++hook) {
    const State& state = states_.at(hook);
    reap(hook);
    if (state.pid == 0 && now >= state.not_before) start(hook, now);
    if (state.pid != 0 || state.count > 0) due = now + kPollInterval;
  }
  return due;
}

void Hooks::finish(Seconds deadline) {
  const auto wait = [&](std::size_t hook) {
    for (reap(hook); states_.at(hook).pid != 0 && os::now() < deadline; reap(hook))
      os::sleep_for(0.005);
  };
  for (std::size_t hook = 0; hook < states_.size(); ++hook) {
    wait(hook);
    start(hook, os::now());
    wait(hook);
  }
}

// The event is in a file and not a pipe, so that the hook may outlive the driver.
void Hooks::start(std::size_t hook, Seconds now) {
  State& state = states_.at(hook);
  const std::int64_t count = std::exchange(state.count, 0);
  const std::vector<std::string>& argv = loaded_.sweep.hooks.at(hook);
  if (count == 0 || argv.empty()) return;
  state.not_before = now + kShortestInterval;
  state.event.emplace_back("count", count);
  try {
    const std::string path = os::private_temporary_folder() + "/event-" + os::unique_token();
    os::write_file(path, to_json(state.event) + "\n");
    const os::Fd in = os::open_to_read(path);
    os::remove_file(path);
    os::Fd out = os::open_to_append(log_path());
    if (!out) out = os::open_null();
    state.pid = os::spawn({.argv = argv,
                           .workdir = loaded_.base_folder,
                           .in = in.get(),
                           .out = out.get(),
                           .err = out.get()});
  } catch (const SystemError& error) {
    warn(hook, std::string("did not start: ") + error.what());
  }
}

void Hooks::reap(std::size_t hook) {
  pid_t& pid = states_.at(hook).pid;
  const auto end = pid != 0 ? os::reap_child(pid, false) : std::nullopt;
  if (!end) return;
  pid = 0;
  if (end->exit_code == 0) return;
  warn(hook,
       fmt::format("{}; its output is in {}",
                   end->signal ? "got " + os::signal_name(*end->signal)
                               : fmt::format("exited with code {}", end->exit_code.value_or(0)),
                   os::shown(log_path())));
}

void Hooks::warn(std::size_t hook, const std::string& what) {
  if (std::exchange(states_.at(hook).has_warned, true)) return;
  warn_(fmt::format("warning: the hook {} {}", kNames<config::Hook>.at(hook), what));
}

}  // namespace winnow::run
