// How far a run has got in ending, and why it ends. Its phase only ever rises.
#pragma once

#include <optional>

#include "config/sweep.h"
#include "driver/exit_status.h"
#include "protocol/messages.h"

namespace winnow::driver {

/// These times meet `limits.time`. All are kNever without one.
struct Deadlines {
  Seconds stop = kNever;   // Trials get SIGTERM.
  Seconds kill = kNever;   // Trials get SIGKILL.
  Seconds leave = kNever;  // The driver waits for nothing any more.

  static Deadlines of(const config::Sweep& sweep, Seconds started_at);
};

enum class ShutdownPhase : std::uint8_t {
  kNone,
  kDrain,      // No trial starts.
  kTerminate,  // Running trials get SIGTERM.
  kKill,       // They get SIGKILL.
  kLeave,      // They are not waited for.
};

class Shutdown {
 public:
  Shutdown(const config::Sweep& sweep, Seconds started_at)
      : deadlines_(Deadlines::of(sweep, started_at)), grace_(sweep.limits.grace) {}

  /// Returns whether the phase rose. The reason that raised it last stands, unless the store fails.
  bool begin(const ExitStatus& status, ShutdownPhase phase);
  void escalate(ShutdownPhase phase) { phase_ = std::max(phase_, phase); }
  void set_deadlines(Deadlines deadlines) { deadlines_ = deadlines; }
  /// Escalates as the time limit demands.
  void on_time(Seconds now);
  /// Returns how to stop the running trials, once for each phase that stops them.
  std::optional<protocol::Stop::When> take_order(Seconds now);

  [[nodiscard]] const std::optional<ExitStatus>& status() const { return status_; }
  [[nodiscard]] ShutdownPhase phase() const { return phase_; }
  [[nodiscard]] bool has_begun() const { return phase_ != ShutdownPhase::kNone; }
  [[nodiscard]] bool is_stopping_trials() const { return phase_ >= ShutdownPhase::kTerminate; }
  /// Returns by when the last order should have ended the trials' processes.
  [[nodiscard]] Seconds trials_end_by() const { return trials_end_by_; }
  [[nodiscard]] const Deadlines& deadlines() const { return deadlines_; }
  /// Returns when the time limit next raises the phase.
  [[nodiscard]] Seconds due() const;

 private:
  Deadlines deadlines_;
  Seconds grace_;
  std::optional<ExitStatus> status_;
  ShutdownPhase phase_ = ShutdownPhase::kNone;
  ShutdownPhase ordered_ = ShutdownPhase::kDrain;  // The trials have had the order of this phase.
  protocol::Stop::When first_order_ = protocol::Stop::When::kNow;
  Seconds trials_end_by_ = kNever;
};

/// Returns whether a signal that ended the run may have reached its trials too. A terminal's Ctrl-C
/// never does, since they have process groups of their own.
bool may_reach_trials(const ExitStatus& status);

}  // namespace winnow::driver
