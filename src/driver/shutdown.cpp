#include "driver/shutdown.h"

#include <algorithm>
#include <csignal>
#include <utility>

namespace winnow::driver {
namespace {

constexpr Seconds kMostTimeToCopy = 60;  // Trials' folders are copied back from their nodes.

}  // namespace

Deadlines Deadlines::of(const config::Sweep& sweep, Seconds started_at) {
  const config::Limits& limits = sweep.limits;
  if (!limits.time) return {};
  const Seconds time = *limits.time;
  const Seconds closing = std::min(std::clamp(time / 20, 0.25, 5.0), time / 4);
  const Seconds copying = sweep.is_local() ? 0 : std::min(time / 10, kMostTimeToCopy);
  const Seconds kill = started_at + time - closing - copying;
  // A limit shorter than the grace period must still get work done.
  return {kill - std::min(limits.grace, (kill - started_at) / 2), kill,
          kill + copying + (closing / 2)};
}

bool may_reach_trials(const ExitStatus& status) {
  return status.cause == ExitStatus::Cause::kSignal && status.number != SIGINT;
}

bool Shutdown::begin(const ExitStatus& status, ShutdownPhase phase) {
  if (may_reach_trials(status)) first_order_ = protocol::Stop::When::kAfterSignal;
  const bool rises = phase > phase_;
  if (rises || status.cause == ExitStatus::Cause::kStoreFailed) status_ = status;
  escalate(phase);
  return rises;
}

void Shutdown::on_time(Seconds now) {
  if (now >= deadlines_.kill) escalate(ShutdownPhase::kKill);
  if (now >= deadlines_.leave) escalate(ShutdownPhase::kLeave);
}

std::optional<protocol::Stop::When> Shutdown::take_order(Seconds now) {
  if (phase_ <= ordered_) return std::nullopt;
  ordered_ = phase_;
  const bool kills = phase_ >= ShutdownPhase::kKill;
  trials_end_by_ = now + (kills ? 0 : grace_);
  return kills ? protocol::Stop::When::kKill : first_order_;
}

Seconds Shutdown::due() const {
  if (!is_stopping_trials()) return deadlines_.stop;
  return phase_ == ShutdownPhase::kTerminate ? deadlines_.kill : deadlines_.leave;
}

}  // namespace winnow::driver
