#include "os/process_info.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "base/number.h"
#include "base/text.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/kernel_text.h"

namespace winnow::os {
namespace {

bool is_data_file(std::string_view path) {
  const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
  return path.starts_with('/') && !is_device && !path.starts_with("/proc/") &&
         !path.starts_with("/sys/") && !path.ends_with(" (deleted)");
}

}  // namespace

pid_t parse_pid(std::string_view text) {
  return static_cast<pid_t>(parse_integer(text).value_or(0));
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  for (const std::string& name : list_folder("/proc")) {
    if (const pid_t pid = parse_pid(name)) pids.push_back(pid);
  }
  return pids;
}

std::optional<ProcessState> state_of(pid_t pid) {
  constexpr std::int64_t kExitingOrKilled = 0x404;  // These are PF_EXITING and PF_SIGNALED.
  const std::string stat = read_trimmed(fmt::format("/proc/{}/stat", pid));
  // The second field is a name in brackets, which may hold anything. Positions are as in proc(5).
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() + 1 < 34) return std::nullopt;
  const auto field = [&](std::size_t position) { return fields[position - 2]; };
  const auto number = [&](std::size_t position) {
    return parse_integer(field(position)).value_or(0);
  };
  const auto has = [](std::int64_t mask, int signal) { return (mask & (1 << (signal - 1))) != 0; };
  return ProcessState{.parent = parse_pid(field(4)),
                      .session = parse_pid(field(6)),
                      .start_time = number(22),
                      .is_zombie = field(3) == "Z" && number(20) == 1,
                      .is_dying = (number(9) & kExitingOrKilled) != 0 || has(number(31), SIGKILL),
                      .is_stopped = field(3) == "T" || field(3) == "t",
                      .catches_sigterm = has(number(34), SIGTERM),
                      .ignores_sigterm = has(number(33), SIGTERM)};
}

std::string name_of(pid_t pid) {
  return read_trimmed(fmt::format("/proc/{}/comm", pid));
}

std::vector<std::string> arguments_of(pid_t pid) {
  constexpr std::size_t kEnough = 4096;
  const std::string line = read_file(fmt::format("/proc/{}/cmdline", pid), kEnough).value_or("");
  const auto words = split(line, '\0');
  return {words.begin(), words.end()};
}

bool reads_from_pipe(pid_t pid) {
  return read_link(fmt::format("/proc/{}/fd/0", pid)).starts_with("pipe:");
}

std::vector<WrittenFile> files_written_by(pid_t pid) {
  std::vector<WrittenFile> files;
  for (const std::string& fd : list_folder(fmt::format("/proc/{}/fd", pid))) {
    // The link's own permissions say how the file was opened.
    const std::string link = fmt::format("/proc/{}/fd/{}", pid, fd);
    const auto entry = entry_status(link);
    std::string path = entry && (entry->permissions & S_IWUSR) != 0 ? read_link(link) : "";
    if (!is_data_file(path)) continue;
    const std::string info = read_trimmed(fmt::format("/proc/{}/fdinfo/{}", pid, fd));
    const long flags = std::strtol(std::string(find_word(info, "flags:")).c_str(), nullptr, 8);
    if ((flags & O_APPEND) == 0)
      files.push_back({std::move(path), find_field(info, "pos:").value_or(0)});
  }
  return files;
}

}  // namespace winnow::os
