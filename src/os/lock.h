// Provides advisory locks. The kernel drops one when the last process that shares the descriptor is
// gone, however that happens, so it never goes stale and a copy of the file is not locked.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "os/fd.h"

namespace winnow::os {

class FileLock {
 public:
  enum class Mode : std::uint8_t { kShared, kExclusive };

  /// Opens or creates the file, without locking it. Throws SystemError.
  explicit FileLock(const std::string& path);

  [[nodiscard]] bool try_lock(Mode mode);
  /// Replaces the file's content. On failure, errno says why.
  [[nodiscard]] bool write(std::string_view content);
  [[nodiscard]] int fd() const { return file_.get(); }

  /// Looks without taking the lock, so it never makes `try_lock` fail elsewhere.
  static bool is_held(const std::string& path);

 private:
  std::string path_;
  Fd file_;
};

/// Holds named locks that all processes on this host can see, whoever runs them. Each is a read
/// lock on one byte of a folder: it needs no file and no write permission, blocks no one, and is
/// gone with the process that took it.
class HostLocks {
 public:
  /// Where the folder cannot be opened or locked, no lock is ever seen.
  explicit HostLocks(const std::string& folder);

  void acquire(std::string_view name);
  void release(std::string_view name);
  [[nodiscard]] bool is_held_elsewhere(std::string_view name) const;
  /// Takes the lock unless another process has it. Of two that try at once, at most one succeeds.
  [[nodiscard]] bool try_acquire_alone(std::string_view name);

 private:
  Fd folder_;
};

}  // namespace winnow::os
