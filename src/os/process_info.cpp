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

bool is_ordinary_path(std::string_view path) {
  const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
  return path.starts_with('/') && !is_device && !path.starts_with("/proc/") &&
         !path.starts_with("/sys/") && !path.ends_with(" (deleted)");
}

}  // namespace

std::optional<ProcessState> state_of(pid_t pid) {
  const auto fields = read_stat(std::to_string(pid));
  if (fields.empty()) return std::nullopt;
  const auto has_sigterm = [&](StatField field) {
    return (static_cast<std::uint64_t>(parse_integer(fields[field]).value_or(0)) &
            (1U << unsigned{SIGTERM - 1})) != 0;
  };
  return ProcessState{parse_pid(fields[kParent]), fields[kState] == "Z" && fields[kThreads] == "1",
                      fields[kState] == "T" || fields[kState] == "t", has_sigterm(kCaughtSignals),
                      has_sigterm(kIgnoredSignals)};
}

std::string name_of(pid_t pid) {
  return read_word(fmt::format("/proc/{}/comm", pid));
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
    const auto entry = look_at_entry(link);
    std::string path = entry && (entry->permissions & S_IWUSR) != 0 ? read_link(link) : "";
    if (!is_ordinary_path(path)) continue;
    const std::string info = read_word(fmt::format("/proc/{}/fdinfo/{}", pid, fd));
    const long flags = std::strtol(std::string(find_word(info, "flags:")).c_str(), nullptr, 8);
    if ((flags & O_APPEND) == 0)
      files.push_back({std::move(path), find_field(info, "pos:").value_or(0)});
  }
  return files;
}

}  // namespace winnow::os
