// Tells the scheduler of attempts' reports, and stops the attempts that it prunes or pauses.
#pragma once

#include <functional>

#include "driver/admission.h"

namespace winnow::driver {

class EarlyStops {
 public:
  using When = protocol::Stop::When;
  using Interrupt = std::function<void(Attempt&, When)>;

  EarlyStops(DriverState& state, Admission& admission, Interrupt interrupt)
      : state_(state), admission_(admission), interrupt_(std::move(interrupt)) {}

  /// Stops an attempt whose configuration has been pruned since it was chosen.
  void on_start(Attempt& attempt);
  /// Call this once the attempt's readings have the reading.
  void on_report(Attempt& attempt, const protocol::Reading& reading);
  /// Stops the trials that the scheduler has set aside since the last call.
  void pause_trials();

 private:
  bool restart_if_not_resuming(Attempt& attempt, const protocol::Reading& reading);
  void stop_early(Attempt& judged, const search::StopOrder& order);

  DriverState& state_;
  Admission& admission_;
  Interrupt interrupt_;
};

}  // namespace winnow::driver
