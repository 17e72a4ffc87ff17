// Learns how many steps a stopped trial loses when it is taken up again: none if the script goes on
// from a checkpoint, some if its checkpoints are rare, and all if it has none.
#pragma once

#include <algorithm>
#include <limits>

namespace winnow::search {

class ResumePrice {
 public:
  /// A trial that had stopped at `step` went on after `kept`, which is 0 if it started over.
  void add(double step, double kept) {
    if (kept <= 0) {
      starts_over_up_to_ = std::max(starts_over_up_to_, step);
      return;
    }
    goes_on_from_ = std::min(goes_on_from_, step);
    most_lost_ = std::max(most_lost_, step - kept);
  }

  /// Returns whether trials that stopped at this step have been seen to start over.
  [[nodiscard]] bool starts_over(double step) const {
    return step <= starts_over_up_to_ && step < goes_on_from_;
  }

  [[nodiscard]] double steps_lost(double step) const {
    const bool has_only_started_over = starts_over_up_to_ > 0 && step < goes_on_from_;
    return has_only_started_over ? step : std::min(step, most_lost_);
  }

 private:
  double starts_over_up_to_ = 0;
  double goes_on_from_ = std::numeric_limits<double>::infinity();
  double most_lost_ = 0;
};

}  // namespace winnow::search
