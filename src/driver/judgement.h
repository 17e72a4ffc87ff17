// Decides what the end of an attempt's processes means for the attempt and its trial.
#pragma once

#include "driver/attempt.h"

namespace winnow::driver {

/// A cancelled trial has this detail.
constexpr const char* kCancelledByUser = "winnow stop asked for it";

/// Returns how one of several workers fared, taken alone.
Outcome outcome_of(const protocol::Ended& ended);

/// Returns the worker's end that explains the attempt's, with the usage of all. All must have
/// ended.
protocol::Ended sum_up(const Attempt& attempt);

struct Judgement {
  AttemptEnded ended;
  bool must_start_over = false;
  /// A signal to the whole job may have ended it, which would show a moment later.
  bool is_in_doubt = false;
};

Judgement judge(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                const Precedent& precedent, Seconds now);

}  // namespace winnow::driver
