#include "os/entries.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/error.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::os {
namespace {

constexpr std::int64_t kBillion = 1'000'000'000;

mode_t plain_mode(std::int64_t permissions) {
  return static_cast<mode_t>(permissions) & ACCESSPERMS;
}

std::int64_t in_ns(const timespec& time) {
  return (time.tv_sec * kBillion) + time.tv_nsec;
}

timespec as_timespec(std::int64_t ns) {
  const std::int64_t since_1970 = std::max<std::int64_t>(ns, 0);
  return {since_1970 / kBillion, since_1970 % kBillion};
}

std::optional<EntryStatus> status_at(int folder, const std::string& path, int flags) {
  struct stat info{};
  if (::fstatat(folder, path.c_str(), &info, flags) != 0) return std::nullopt;
  EntryStatus status{.permissions = info.st_mode & ACCESSPERMS,
                     .size = info.st_size,
                     .modified_ns = in_ns(info.st_mtim),
                     .accessed_ns = in_ns(info.st_atim),
                     .changed_ns = in_ns(info.st_ctim)};
  if (S_ISREG(info.st_mode)) status.type = EntryStatus::Type::kFile;
  if (S_ISDIR(info.st_mode)) status.type = EntryStatus::Type::kFolder;
  if (S_ISLNK(info.st_mode)) status.type = EntryStatus::Type::kLink;
  return status;
}

}  // namespace

std::optional<EntryStatus> entry_status(const std::string& path) {
  return status_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
}

std::optional<EntryStatus> entry_status(const Fd& folder, const std::string& path) {
  return status_at(folder.get(), path, AT_SYMLINK_NOFOLLOW);
}

std::optional<EntryStatus> followed_status(const std::string& path) {
  return status_at(AT_FDCWD, path, 0);
}

std::int64_t clock_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME, &time);
  return in_ns(time);
}

bool is_real_folder(const std::string& path) {
  return entry_status(path).value_or(EntryStatus()).type == EntryStatus::Type::kFolder;
}

bool is_unreadable_folder(const std::string& path) {
  return ::access(path.c_str(), R_OK | X_OK) != 0 && errno != ENOENT;
}

std::string read_link(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored);
}

std::string path_of(const Fd& file) {
  return read_link("/proc/self/fd/" + std::to_string(file.get()));
}

Fd open_real_file(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

Fd create_private_file(const std::string& path) {
  return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

bool set_times(const std::string& path, std::int64_t accessed_ns, std::int64_t modified_ns) {
  const std::array times{as_timespec(accessed_ns), as_timespec(modified_ns)};
  return ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0;
}

bool make_link(const std::string& path, const std::string& target) {
  return ::symlink(target.c_str(), path.c_str()) == 0;
}

bool make_new_folder(const std::string& path, std::int64_t permissions) {
  return ::mkdir(path.c_str(), plain_mode(permissions) | S_IRWXU) == 0;
}

bool set_mode_and_time(const Fd& file, std::int64_t permissions, std::int64_t modified_ns) {
  const std::array times{timespec{.tv_sec = 0, .tv_nsec = UTIME_OMIT}, as_timespec(modified_ns)};
  return ::fchmod(file.get(), plain_mode(permissions)) == 0 &&
         ::futimens(file.get(), times.data()) == 0;
}

std::string private_temporary_folder() {
  for (const std::string& parent : {variable("TMPDIR").value_or(""), std::string("/tmp"),
                                    std::string("/var/tmp"), std::string("/dev/shm")}) {
    if (parent.empty()) continue;
    const std::string path = parent + "/winnow-" + std::to_string(::geteuid());
    ::mkdir(path.c_str(), S_IRWXU);
    struct stat info{};
    if (::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == ::geteuid() &&
        (info.st_mode & S_IWOTH) == 0 && ::access(path.c_str(), W_OK) == 0) {
      return absolute(path);
    }
  }
  throw SystemError(
      "no temporary folder can be written; mount one at /tmp, or export TMPDIR in the pool's "
      "setup");
}

}  // namespace winnow::os
