// What trials have done with the files of the project. Paths start at the trials' working folder.
#pragma once

#include <cstdint>
#include <string>

namespace winnow {

/// A trial read the file when it had this content.
struct FileRead {
  enum class Origin : std::uint8_t {
    kDriver,
    kNode,      // The driver's machine did not have the same file.
    kAccepted,  // The user has accepted a change to this content, which no trial has read yet.
  };

  std::string path;
  std::string digest;
  Origin origin = Origin::kDriver;
};

/// A trial wrote through a link into the project itself. Later trials see nothing at or below the
/// path that was changed after `since_ns`.
struct Overwrite {
  /// With this time, the trial was stopped before it wrote, and later ones get a copy of the file.
  static constexpr std::int64_t kAverted = -1;

  std::string path;
  std::int64_t since_ns = 0;
  /// It is a folder with too many entries to link one by one, or a file too large to copy.
  bool is_too_large = false;
  bool is_before_write = false;  // This is only for messages, and is not stored.

  [[nodiscard]] bool is_averted() const { return since_ns == kAverted; }
  bool operator==(const Overwrite& other) const {
    return path == other.path && since_ns == other.since_ns;
  }
};

}  // namespace winnow
