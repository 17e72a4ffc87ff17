// How `winnow stop` reaches a driver on any host: each request is an empty file that says it all in
// its name, and that the driver removes. So whoever may write the directory may stop its sweep.
#pragma once

#include <vector>

#include "base/request.h"
#include "store/layout.h"

namespace winnow::store {

/// Throws StoreError, unless the driver has just ended.
void post_request(const Layout& layout, const StopRequest& request);
bool is_pending(const Layout& layout, const StopRequest& request);
std::vector<StopRequest> take_requests(const Layout& layout);

}  // namespace winnow::store
