#include "store/sweep_paths.h"

#include <algorithm>
#include <array>

namespace winnow::store {

bool SweepPaths::owns(const std::string& name) {
  const SweepPaths root;
  const std::string path = "/" + name;
  if (path == root.logs() || path == root.trials() || name == "trials.work" ||
      name == "trials.token" || path == root.ignore_file() || name == "winnow.1.log")
    return true;
  // Each may have drafts and journals beside it.
  const std::array files{root.database(),    root.run_log(),    root.driver_lock(),
                         root.trials_lock(), root.owner_file(), root.allocations(),
                         root.reserve(),     root.requests(),   root.code()};
  return std::ranges::any_of(files,
                             [&](const std::string& file) { return path.starts_with(file); });
}

}  // namespace winnow::store
