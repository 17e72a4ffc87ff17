// All that a report shows, as the JSON that its scripts draw. Its size is bounded: figures for the
// whole sweep come from every trial, and the plots of a large one from its best and a sample.
#pragma once

#include <functional>
#include <string>

#include "store/reader.h"

namespace winnow::html {

/// `reproduce` gives a trial's command. Throws StoreError.
Table build_report_json(store::Reader& reader,
                        const std::function<std::string(TrialId)>& reproduce);

}  // namespace winnow::html
