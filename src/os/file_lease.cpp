#include "os/file_lease.h"

#include <fcntl.h>

#include <cerrno>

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

}  // namespace winnow::os
