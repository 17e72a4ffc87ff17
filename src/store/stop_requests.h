// How `winnow stop` reaches a driver on any host: each request is an empty file that says it all in
// its name, and that the driver removes. So whoever may write the directory may stop its sweep.
#pragma once

#include <vector>

#include "model/stop_request.h"
#include "store/sweep_paths.h"

namespace winnow::store {

/// Throws StoreError, unless the driver has just ended.
void post_request(const SweepPaths& paths, const StopRequest& request);
bool is_pending(const SweepPaths& paths, const StopRequest& request);
std::vector<StopRequest> take_requests(const SweepPaths& paths);

}  // namespace winnow::store
