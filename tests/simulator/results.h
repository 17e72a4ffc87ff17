// Checks a finished sweep against a plain model of which results count.
#pragma once

#include "model/status.h"
#include "simulator/faulty_store.h"
#include "simulator/scenario.h"
#include "store/reader.h"

namespace winnow::simulator {

/// `progress` is the driver's last. Returns whether any configuration ranks. Throws Violation.
bool check_results(const Scenario& scenario, const Written& written, const store::SweepLock& lock,
                   const Progress& progress);
/// Checks a sweep whose race is over. Throws Violation.
void check_race(const store::SweepLock& lock);

}  // namespace winnow::simulator
