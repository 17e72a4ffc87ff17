// Lists what `sync` sends to a node.
#pragma once

#include <string>
#include <vector>

#include "project/snapshot.h"
#include "transfer/outgoing.h"

namespace winnow::project {

/// Patterns are written as in .gitignore, and start at the trials' working folder.
struct SyncRules {
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  bool from_start = false;          // What the project has above the working folder is left out.
  std::set<std::string> omitted{};  // These absolute paths are never sent.
};

struct SyncList {
  std::string root;   // This is the absolute folder that is sent.
  std::string start;  // The working folder lies here in it.
  transfer::Listing entries{};
  transfer::Contents frozen{};             // These point into the snapshot.
  std::vector<std::string> left_behind{};  // These folders are ignored, or are environments.
  std::string problem{};                   // This is as for transfer::list.
};

/// Throws InputError, without a place.
SyncList list_for_sync(const Snapshot& snapshot, const SyncRules& rules);

}  // namespace winnow::project
