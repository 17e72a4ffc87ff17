// Slows the sweep down after failures, so that passing trouble does not use it up.
#pragma once

#include <cstdint>

#include "base/units.h"

namespace winnow::driver {

/// Returns how long a trial waits for its retry after this many failures.
Seconds retry_delay(std::int64_t failures);

/// Spaces out starts during a burst of failures. Trouble that lasts is not passing, so the pauses
/// add up to no more than ten seconds and a tenth of the time.
class AdmissionBackoff {
 public:
  void on_failure(Seconds now);
  void on_success();
  void on_start(Seconds now);

  /// No trial may start before this.
  [[nodiscard]] Seconds next_start() const { return next_start_; }

 private:
  static constexpr Seconds kMostCredit = 10;

  void pause(Seconds now);

  int level_ = 0;
  bool has_failed_since_start_ = false;
  Seconds next_start_ = 0;
  Seconds credit_ = kMostCredit;
  Seconds credited_at_ = 0;
};

}  // namespace winnow::driver
