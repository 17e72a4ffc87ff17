// Gives a driver an edited sweep or an added configuration while it runs. The store plans both as
// it would for a new run, and the driver then goes on from that with the attempts that it has.
#pragma once

#include <functional>

#include "driver/driver.h"
#include "run/load_sweep.h"
#include "store/writer.h"

namespace winnow::run {

struct RunningSweep {
  LoadedSweep& loaded;
  store::ResumeRequest& request;
  driver::Driver& driver;
  store::Writer& writer;
  const store::SweepLock& lock;
  /// It waits for the executor's job, and drops those that have not started.
  std::function<void()> end_jobs;
};

/// Returns what the search and early stopping learn from. Throws what the store does.
std::vector<PastConfig> read_history(store::Writer& writer, const config::Sweep& sweep);

// These two throw InputError or StoreLocked if they have changed nothing. After a StoreError the
// run must end.

/// The edit must have passed `check_live_edit`, and have merged pools.
store::ResumePlan apply_edit(const RunningSweep& running, LoadedSweep edited,
                             const Resuming& resuming, const store::Invocation& invocation);
store::AddedTrial add_trial(const RunningSweep& running, const space::Addition& addition,
                            Seconds now);

}  // namespace winnow::run
