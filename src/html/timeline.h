// The timeline lays attempts out in slots along the sweep's running time, which leaves out the
// pauses between its runs.
#pragma once

#include <optional>
#include <vector>

#include "base/value.h"
#include "store/report_data.h"

namespace winnow::html {

struct Timeline {
  Table json;
  /// Each trial last ended at this running time, which is NaN if it never started.
  std::vector<Seconds> ends;
};

/// `now` is given only if a driver is running the sweep.
Timeline build_timeline(const store::ReportData& report_data, std::optional<Seconds> now);

}  // namespace winnow::html
