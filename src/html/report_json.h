// This gathers all that a report shows, as the JSON that its scripts draw. The size is bounded:
// summary figures use every trial, but the plots of a large sweep use its best and a sample.
#pragma once

#include "store/reader.h"

namespace winnow::html {

/// Throws StoreError.
Table build_report_json(store::Reader& reader);

}  // namespace winnow::html
