#include "os/lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/digest.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"

namespace winnow::os {
namespace {

struct flock whole_file(short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  return range;
}

struct flock byte_for(std::string_view name, short type) {
  struct flock range = whole_file(type);
  range.l_start = static_cast<off_t>(Digest::of(name).low >> 2U);
  range.l_len = 1;
  return range;
}

bool is_locked_elsewhere(const Fd& file, struct flock range) {
  return file && ::fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace

FileLock::FileLock(const std::string& path)
    : path_(path), file_(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (!file_) throw_errno("cannot open " + quote(path));
}

bool FileLock::try_lock(Mode mode) {
  struct flock range = whole_file(mode == Mode::kShared ? F_RDLCK : F_WRLCK);
  if (::fcntl(file_.get(), F_OFD_SETLK, &range) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw_errno("cannot lock " + quote(path_));
  return false;
}

bool FileLock::write(std::string_view content) {
  return overwrite(file_, content);
}

bool FileLock::is_held(const std::string& path) {
  return is_locked_elsewhere(open_to_read(path), whole_file(F_WRLCK));
}

HostLocks::HostLocks(const std::string& folder) : folder_(open_to_read(folder)) {}

void HostLocks::acquire(std::string_view name) {
  struct flock range = byte_for(name, F_RDLCK);
  ::fcntl(folder_.get(), F_OFD_SETLK, &range);
}

void HostLocks::release(std::string_view name) {
  struct flock range = byte_for(name, F_UNLCK);
  ::fcntl(folder_.get(), F_OFD_SETLK, &range);
}

bool HostLocks::is_held_elsewhere(std::string_view name) const {
  return is_locked_elsewhere(folder_, byte_for(name, F_WRLCK));
}

bool HostLocks::try_acquire_alone(std::string_view name) {
  acquire(name);
  if (!is_held_elsewhere(name)) return true;
  release(name);
  return false;
}

}  // namespace winnow::os
