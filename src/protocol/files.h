// Defines the messages that carry files between a driver and an agent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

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

/// Starts an entry, or else continues the last file. A folder comes before what it holds.
/// A transfer is named after the attempt whose folder it carries.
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

/// Lists the project for `winnow receive`, which runs on a node before its setup and its agent.
/// That answers in the markers of pool/bootstrap.h, and then gets what it lacks.
struct SyncOffer {
  std::string workdir;  // The copy goes here, or else into the cache under `cache_name`.
  std::string cache_name;
  std::string project;  // This token is the same for each copy of one project.
  std::string start;    // The working folder lies here in the copy.
  std::string probe;    // Only the original has a file of this name.
  std::vector<Entry> entries;
  std::vector<std::string> digests;  // Where an entry's is empty, its size and time are compared.
};

using ToReceiver = std::variant<SyncOffer, Piece, Sent>;

}  // namespace winnow::protocol
