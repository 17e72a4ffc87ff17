#include "driver/backoff.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace winnow::driver {
namespace {

constexpr Seconds kLongestRetryDelay = 60;
constexpr int kBurst = 3;  // This many failures without a success make one.
constexpr int kHighestLevel = kBurst + 3;
constexpr Seconds kShortestPause = 0.5;
constexpr double kShareOfTime = 0.1;

}  // namespace

Seconds retry_delay(std::int64_t failures) {
  return std::min(std::exp2(static_cast<double>(failures)), kLongestRetryDelay);
}

void AdmissionBackoff::on_failure(Seconds now) {
  level_ = std::min(level_ + 1, kHighestLevel);
  has_failed_since_start_ = true;
  pause(now);
}

void AdmissionBackoff::on_success() {
  level_ = 0;
  next_start_ = 0;
}

// A trial that has not failed by the next start suggests that the trouble is over.
void AdmissionBackoff::on_start(Seconds now) {
  if (!std::exchange(has_failed_since_start_, false) && level_ >= kBurst) --level_;
  pause(now);
}

void AdmissionBackoff::pause(Seconds now) {
  if (level_ < kBurst) return;
  credit_ =
      std::min(credit_ + ((now - std::exchange(credited_at_, now)) * kShareOfTime), kMostCredit);
  const Seconds from = std::max(next_start_, now);
  const Seconds wanted = now + (kShortestPause * std::exp2(level_ - kBurst));
  const Seconds more = std::clamp(wanted - from, 0.0, credit_);
  credit_ -= more;
  next_start_ = from + more;
}

}  // namespace winnow::driver
