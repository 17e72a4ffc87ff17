// Files on their way between a driver and an agent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/ids.h"
#include "base/units.h"

namespace winnow::protocol {

/// Something in a folder. Whoever receives one must not trust it.
struct Entry {
  enum class Kind : std::uint8_t { kFile, kFolder, kLink, kRemoved };

  std::string path;  // from the folder, with slashes
  Kind kind = Kind::kFile;
  std::int64_t permissions = 0;
  Bytes size = 0;                // of a file
  std::int64_t modified_ns = 0;  // of a file
  std::string target{};          // of a link

  bool operator==(const Entry&) const = default;
};

/// Transfers are named after the attempt whose folder they carry. This one is the working folder's.
inline constexpr AttemptId kWorkingFolder{};

/// Starts an entry, or else goes on with the last file. A folder comes before what it holds.
struct Piece {
  AttemptId transfer;
  std::optional<Entry> entry;
  std::string bytes;
};

/// Ends a transfer.
struct Sent {
  AttemptId transfer;
  std::string problem;  // about something that had to be left out
};

}  // namespace winnow::protocol
