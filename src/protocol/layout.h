// A layout lists what a trial's private copy of the project holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/units.h"

namespace winnow::protocol {

struct Item {
  enum class Kind : std::uint8_t {
    kFolder,
    kCopy,
    kOwnLink,      // The project itself has this link, and it stays inside the project.
    kGuardedLink,  // It leads to something too large to copy, which no trial may change.
    kSharedLink,   // It leads to something that all trials use in place.
  };

  std::string path;  // The path starts at the layout's top.
  Kind kind = Kind::kFolder;
  std::int64_t permissions = 0;
  /// A guarded link has those of its target. For a folder, that is the latest time known in it.
  Bytes size = 0;
  std::int64_t modified_ns = 0;
  std::string target{};
  std::string digest{};    // A copy has one. So has a folder of data, for the names in it.
  Bytes offset = 0;        // A copy's content lies here among the snapshot's contents.
  bool is_source = false;  // It counts toward the version, and is stored with it.
};

struct Layout {
  std::string top;      // This absolute folder is above the project, so that "../data" works.
  std::string project;  // This path and the next start at the top.
  std::string start;    // Trials start here.
  std::string version;
  std::vector<Item> items;  // Each folder comes right before what it holds.
};

}  // namespace winnow::protocol
