// Reports which files are opened on this host, in a set of folders.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.h"

namespace winnow::os {

class OpenWatch {
 public:
  /// The folders lie below `root`, and may be renamed later.
  OpenWatch(const std::string& root, const std::vector<std::string>& folders);

  /// Returns the paths below the root that were opened since the last call, or nothing if the
  /// kernel could not keep track of them all.
  std::optional<std::vector<std::string>> take();

 private:
  Fd events_;
  std::map<int, std::string> folders_;
};

}  // namespace winnow::os
