// `winnow stop` reaches a driver on any host through files. Each request is an empty file, named
// for what it asks, that the driver removes. So whoever may write the directory may stop its sweep.
#pragma once

#include <vector>

#include "model/stop_request.h"
#include "store/sweep_paths.h"

namespace winnow::store {

/// Throws StoreError if the file cannot be made, unless that is because the driver has just ended.
void post_request(const SweepPaths& paths, const StopRequest& request);
bool is_pending(const SweepPaths& paths, const StopRequest& request);
std::vector<StopRequest> take_requests(const SweepPaths& paths);

}  // namespace winnow::store
