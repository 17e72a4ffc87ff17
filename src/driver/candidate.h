// A trial on its way from the scheduler or the queue to its start.
#pragma once

#include "driver/fleet.h"
#include "model/trial_store.h"
#include "search/trial_scheduler.h"

namespace winnow::driver {

struct Candidate {
  search::Choice choice;
  // Only a trial that was queued has these two.
  AttemptCounts past{};
  EarlierReports earlier{};
  Need need{};
  std::int64_t turn = 0;  // This is its place in line.
};

struct Pick {
  Candidate candidate;
  schedule::Placement placement;  // It is empty if the pools could never hold the candidate.
};

}  // namespace winnow::driver
