#include "os/file_lease.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "os/files.h"

namespace winnow::os {

Fd take_file_lease(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file || ::fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0) return file;
  const int why = errno;
  file.close();
  errno = why;
  return file;
}

bool is_lease_broken(const Fd& lease) {
  return ::fcntl(lease.get(), F_GETLEASE) != F_RDLCK;
}

// Such a line reads "1: -> LEASE  BREAKER   WRITE 4242 <none>:0 0 EOF".
bool waits_for_a_lease(std::span<const pid_t> processes) {
  const std::string locks = read_file("/proc/locks").value_or("");
  return std::ranges::any_of(split(locks, '\n'), [&](std::string_view line) {
    return line.find("BREAKER") != std::string_view::npos &&
           std::ranges::any_of(processes, [&](pid_t pid) {
             return line.find(" WRITE " + std::to_string(pid) + " ") != std::string_view::npos;
           });
  });
}

}  // namespace winnow::os
