// Carries `winnow apply` and `winnow add` to a driver, and answers them there.
//
// Only paths and flags travel. The driver reads the files itself, with its own environment.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "run/frozen_project.h"
#include "run/live_edit.h"
#include "store/edit_requests.h"

namespace winnow::run {

Value apply_request(const Source& source, const Resuming& resuming);
Value add_request(std::span<const std::string> words);
/// Returns nothing if no driver runs the sweep. Throws an Error if the driver does not answer.
std::optional<store::EditAnswer> ask_driver(const store::SweepPaths& paths, const Value& request);

std::string describe_added(const store::AddedTrial& added, const space::Addition& addition,
                           bool is_running);

struct Steered {
  RunningSweep running;
  const FrozenProject& project;
  pool::Pools& pools;
  Seconds started_at;
};

/// Carries the request out, and returns what to tell the user. Throws as `apply_edit` does.
std::string steer(const Steered& steered, const Value& request);

}  // namespace winnow::run
