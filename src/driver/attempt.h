// One execution of a trial, from its grant to its verdict.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driver/fleet.h"
#include "driver/readings.h"

namespace winnow::driver {

struct Attempt {
  AttemptId id;
  Past past;
  Table params;
  Need need;
  schedule::Grant grant;
  Seconds started_at;
  Readings readings;
  std::vector<std::int64_t> cpus{};
  bool launched = false;  // only once its start is committed
  bool cancelled = false;
  bool told_to_stop = false;
  bool maybe_signalled = false;  // by whoever signalled the driver
  bool was_held_back = false;    // its output had to wait for the database
  bool lost_reports = false;
  bool dropped_a_name = false;
};

/// What the end of its processes means for the attempt and its trial.
AttemptEnded judge(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                   Seconds now);

}  // namespace winnow::driver
