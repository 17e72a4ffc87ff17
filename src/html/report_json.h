// This gathers all that a report shows, as the JSON that its scripts draw. The size is bounded:
// summary figures use every trial, but the plots of a large sweep use its best and a sample.
#pragma once

#include <functional>
#include <string>

#include "store/reader.h"

namespace winnow::html {

/// `reproduce` returns the command that runs a trial again. Throws StoreError.
Table build_report_json(store::Reader& reader,
                        const std::function<std::string(TrialId)>& reproduce);

}  // namespace winnow::html
