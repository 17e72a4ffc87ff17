// The numbers that a driver shows as it goes: trials by state, the best so far, and the time left.
#pragma once

#include <map>
#include <optional>

#include "driver/attempt.h"
#include "model/status.h"

namespace winnow::driver {

class Tally {
 public:
  Tally(const ResumeState& resume_state, std::span<const Objective> objectives);

  Counts& counts() { return counts_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  /// `held` is how long it had its slot.
  void on_end(const AttemptEnded& ended, Seconds held);

  /// A configuration has completed all its repeats.
  void on_result(Leader contender);

  /// The trial is completed no longer.
  void on_withdrawn(TrialId trial, State state);
  /// The time left assumes that trials take as long as they have, and as many run at once as now.
  [[nodiscard]] Progress progress(std::optional<std::int64_t> new_left,
                                  const std::map<TrialId, Attempt>& running, Seconds now) const;

 private:
  std::span<const Objective> objectives_;
  Counts counts_;
  std::optional<Leader> leader_;
  std::optional<Seconds> usual_duration_;
  std::int64_t timed_ = 0;
};

}  // namespace winnow::driver
