#include "os/orphans.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <optional>
#include <vector>

#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/kernel_text.h"

namespace winnow::os {
namespace {

constexpr const char* kVariable = "WINNOW_AGENT";

struct Process {
  std::string parent;
  std::string session;
  std::string started;
  bool traced = false;
};

// Nothing for a process that is gone, or is only a zombie.
std::optional<Process> look_at(const std::string& pid) {
  const auto fields = read_stat(pid);
  if (fields.empty() || (fields[kState] == "Z" && fields[kThreads] == "1")) return std::nullopt;
  return Process{fields[kParent], fields[kSession], fields[kStartTime]};
}

// Where pids mean the same.
std::string pid_space() {
  return boot_id() + "/" + file_identity("/proc/self/ns/pid");
}

// A session's id is a pid, and can come round again. The scheduler's name for it cannot.
std::string session_name(const std::string& pid) {
  return std::string(split(read_word("/proc/" + pid + "/autogroup"), ' ')[0]);
}

bool has_variable(const std::string& pid, std::string_view lineage) {
  const std::string all = '\0' + read_file("/proc/" + pid + "/environ").value_or("");
  return all.find(fmt::format("{0}{1}={2}{0}", '\0', kVariable, lineage)) != std::string::npos;
}

}  // namespace

std::string tag_descendants() {
  const std::string pid = std::to_string(::getpid());
  std::string lineage = fmt::format("{},{},{},{}", pid_space(), pid,
                                    look_at(pid).value_or(Process{}).started, session_name(pid));
  ::setenv(kVariable, lineage.c_str(), 1);
  return lineage;
}

bool is_dying(pid_t pid) {
  constexpr std::uint64_t kExitingOrKilled = 0x404;  // PF_EXITING and PF_SIGNALED
  const auto fields = read_stat(std::to_string(pid));
  const auto bits = [&](StatField field) {
    return static_cast<std::uint64_t>(parse_integer(fields[field]).value_or(0));
  };
  return fields.empty() || (bits(kFlags) & kExitingOrKilled) != 0 ||
         (bits(kPendingSignals) & (1U << unsigned{SIGKILL - 1})) != 0;
}

pid_t founder_of(std::string_view lineage) {
  const auto parts = split(lineage, ',');
  return parts.size() == 4 ? parse_pid(parts[1]) : 0;
}

std::vector<pid_t> processes_of(std::string_view lineage) {
  const auto parts = split(lineage, ',');
  if (parts.size() != 4 || parts[0] != pid_space()) return {};
  const std::string founder(parts[1]);
  const auto same_pid = look_at(founder);
  const bool pid_reused = same_pid && same_pid->started != parts[2];

  std::map<std::string, Process> all;
  for (const std::string& pid : list_folder("/proc")) {
    auto process = parse_integer(pid) ? look_at(pid) : std::nullopt;
    if (!process) continue;
    process->traced =
        (process->session == founder && !pid_reused && session_name(pid) == parts[3]) ||
        (pid == founder && !pid_reused) || has_variable(pid, lineage);
    all.emplace(pid, std::move(*process));
  }
  const auto is_traced = [&](const std::string& pid) {
    auto at = all.find(pid);
    for (std::size_t steps = 0; at != all.end() && steps < all.size(); ++steps) {
      if (at->second.traced) return true;
      at = all.find(at->second.parent);
    }
    return false;
  };
  // Whoever started us from inside an old trial's environment is not a leftover.
  if (is_traced(std::to_string(::getpid()))) return {};
  std::vector<pid_t> found;
  for (const auto& [pid, process] : all) {
    if (is_traced(pid) && ::kill(parse_pid(pid), 0) == 0) found.push_back(parse_pid(pid));
  }
  return found;
}

}  // namespace winnow::os
