// Defines the messages that carry files between a driver and an agent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/ids.h"
#include "base/units.h"

namespace winnow::protocol {

/// Describes a file, a folder or a link. Its receiver must not trust it.
struct Entry {
  enum class Kind : std::uint8_t { kFile, kFolder, kLink, kRemoved };

  std::string path;  // The path is relative to the transferred folder.
  Kind kind = Kind::kFile;
  std::int64_t permissions = 0;
  Bytes size = 0;  // Only a file has a size and a time.
  std::int64_t modified_ns = 0;
  std::string target{};  // Only a link has a target.

  bool operator==(const Entry&) const = default;
};

/// Transfers are named after the attempt whose folder they carry. This one is the working folder's.
inline constexpr AttemptId kWorkingFolder{};

/// Starts an entry, or else continues the last file. A folder comes before what it holds.
struct Piece {
  AttemptId transfer;
  std::optional<Entry> entry;
  std::string bytes;
};

/// Ends a transfer.
struct Sent {
  AttemptId transfer;
  std::string problem;  // This names anything that had to be left out.
};

}  // namespace winnow::protocol
