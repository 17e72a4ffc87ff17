#include "os/disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "os/files.h"

namespace winnow::os {

bool is_on_network(const std::string& path) {
  constexpr auto kTypes = std::to_array<std::uint32_t>({
      0x00006969,  // NFS
      0x0000517B,  // SMB
      0xFF534D42,  // CIFS
      0xFE534D42,  // SMB2
      0x0BD00BD0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00C36400,  // Ceph
      0x5346414F,  // OpenAFS
      0x6B414653,  // the kernel's AFS
      0x18031977,  // WekaFS
      0xAAD7AAEA,  // PanFS
      0x01161970,  // GFS2
      0x7461636F,  // OCFS2
      0x01021997,  // 9P, as WSL2 mounts Windows drives
      0x786F4256,  // VirtualBox shared folders
      0x65735546,  // FUSE: sshfs, GlusterFS, object stores, virtiofs
  });
  struct statfs info{};
  return ::statfs(path.c_str(), &info) == 0 &&
         std::ranges::count(kTypes, static_cast<std::uint32_t>(info.f_type)) > 0;
}

std::optional<Bytes> free_space(const std::string& path) {
  struct statfs info{};
  if (::statfs(path.c_str(), &info) != 0 || info.f_blocks == 0) return std::nullopt;
  if (info.f_files > 0 && info.f_ffree == 0) return 0;
  const auto blocks = ::geteuid() == 0 ? info.f_bfree : info.f_bavail;
  return static_cast<Bytes>(blocks) * info.f_frsize;
}

bool is_writable(const std::string& path) {
  return ::access(path.c_str(), W_OK) == 0;
}

std::optional<Bytes> file_size(const std::string& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return info.st_size;
}

std::string file_identity(const std::string& path) {
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 ? fmt::format("{}:{}", info.st_dev, info.st_ino) : "";
}

std::string file_version(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

Fd create_new_file(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

bool overwrite(const Fd& file, std::string_view content) {
  return write_at(file, 0, content) && truncate_file(file, std::ssize(content));
}

bool sync_file(const Fd& file) {
  return ::fsync(file.get()) == 0;
}

bool preallocate(const std::string& path, Bytes size) {
  const Fd file = create_file(path);
  if (!file) return false;
  errno = ::posix_fallocate(file.get(), 0, size);
  return errno == 0;
}

bool rename_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

bool remove_file(const std::string& path) {
  return ::unlink(path.c_str()) == 0;
}

bool remove_folder(const std::string& path) {
  return ::rmdir(path.c_str()) == 0;
}

Fd watch_folder(const std::string& path) {
  Fd events(::inotify_init1(IN_CLOEXEC));
  if (events && ::inotify_add_watch(events.get(), path.c_str(), IN_CREATE | IN_MOVED_TO) < 0)
    events.close();
  return events;
}

std::string read_at(const Fd& file, Bytes offset, Bytes size) {
  std::string bytes(static_cast<std::size_t>(size), '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(::pread(file.get(), bytes.data(), bytes.size(), offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

bool write_at(const Fd& file, Bytes offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::pwrite(file.get(), bytes.data(), bytes.size(), offset));
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += count;
  }
  return true;
}

bool truncate_file(const Fd& file, Bytes size) {
  return ::ftruncate(file.get(), size) == 0;
}

}  // namespace winnow::os
