#include "os/orphans.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/kernel_text.h"
#include "os/process_info.h"

namespace winnow::os {
namespace {

constexpr const char* kVariable = "WINNOW_AGENT";

struct Process {
  pid_t parent = 0;
  bool traced = false;
};

// Names the boot and the namespace within which a pid means one process.
std::string pid_space() {
  return boot_id() + "/" + file_identity("/proc/self/ns/pid");
}

// A session's id is a pid, and can come round again. The scheduler's name for it cannot.
std::string session_name(pid_t pid) {
  return std::string(split(read_trimmed(fmt::format("/proc/{}/autogroup", pid)), ' ')[0]);
}

bool has_variable(pid_t pid, std::string_view tag) {
  const std::string all = '\0' + read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
  return all.find(fmt::format("{0}{1}={2}{0}", '\0', kVariable, tag)) != std::string::npos;
}

}  // namespace

std::string tag_descendants() {
  const pid_t pid = ::getpid();
  std::string tag =
      fmt::format("{},{},{},{}", pid_space(), pid,
                  state_of(pid).value_or(ProcessState()).start_time, session_name(pid));
  ::setenv(kVariable, tag.c_str(), 1);
  return tag;
}

bool is_dying(pid_t pid) {
  const auto state = state_of(pid);
  return !state || state->is_dying;
}

pid_t tag_owner(std::string_view tag) {
  const auto parts = split(tag, ',');
  return parts.size() == 4 ? parse_pid(parts[1]) : 0;
}

std::vector<pid_t> tagged_processes(std::string_view tag) {
  const auto parts = split(tag, ',');
  const pid_t owner = tag_owner(tag);
  if (owner == 0 || parts[0] != pid_space()) return {};
  const auto same_pid = state_of(owner);
  const bool pid_reused =
      same_pid && !same_pid->is_zombie && same_pid->start_time != parse_integer(parts[2]);

  std::map<pid_t, Process> all;
  for (const pid_t pid : all_processes()) {
    const auto state = state_of(pid);
    if (!state || state->is_zombie) continue;
    const bool traced = (state->session == owner && !pid_reused && session_name(pid) == parts[3]) ||
                        (pid == owner && !pid_reused) || has_variable(pid, tag);
    all[pid] = {state->parent, traced};
  }
  const auto is_traced = [&](pid_t pid) {
    auto at = all.find(pid);
    for (std::size_t steps = 0; at != all.end() && steps < all.size(); ++steps) {
      if (at->second.traced) return true;
      at = all.find(at->second.parent);
    }
    return false;
  };
  // Whoever started us from inside an old trial's environment is not a leftover.
  if (is_traced(::getpid())) return {};
  std::vector<pid_t> found;
  for (const auto& [pid, process] : all) {
    if (is_traced(pid) && ::kill(pid, 0) == 0) found.push_back(pid);
  }
  return found;
}

}  // namespace winnow::os
