// Brings earlier trials' results into line with how metrics are read and reduced today.
//
// Whatever a change could read otherwise is read again from the trial's logs. A trial whose logs
// cannot give all its objectives runs again, and so does one that was stopped early on other values
// than today's. A new version of the reading rules alone never takes a completed trial's result
// away: where its logs fall short, the result stays.
#pragma once

#include <functional>
#include <string>

#include "config/sweep.h"
#include "run/log_reader.h"
#include "store/resume_plan.h"

namespace winnow::run {

/// Returns a ResumeRequest::make_rereader. The sweep must outlive what this returns.
std::function<store::Rereader(const store::RunMetadata&, const Value&)> rereader_factory(
    const config::Sweep& sweep, const std::string& directory, const ReadFile& read_file);

}  // namespace winnow::run
