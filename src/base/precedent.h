// What completed trials have shown of a trial that runs to its end.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/line_kind.h"

namespace winnow {

class Precedent {
 public:
  void add_last_step(double step) {
    lowest_ = std::min(lowest_.value_or(step), step);
    highest_ = std::max(highest_.value_or(step), step);
  }

  /// Returns whether it is higher than any before.
  bool add_kind(std::size_t objective, LineKind kind) {
    kinds_.resize(std::max(kinds_.size(), objective + 1), LineKind::kTraining);
    const bool is_higher = kind > kinds_[objective];
    if (is_higher) kinds_[objective] = kind;
    return is_higher;
  }

  /// Whether all of them ended at this step. Before any has completed, `max_step` decides.
  [[nodiscard]] bool is_last_step(double step, std::optional<double> max_step) const {
    return lowest_ ? lowest_ == step && highest_ == step : max_step && step >= *max_step;
  }

  /// Whether a trial with only this kind of line cannot be compared with them.
  [[nodiscard]] bool outranks(std::size_t objective, LineKind kind) const {
    const LineKind theirs = objective < kinds_.size() ? kinds_[objective] : LineKind::kTraining;
    if (kind == LineKind::kTraining) return theirs != kind;
    return kind == LineKind::kUnmarked &&
           (theirs == LineKind::kTest || theirs == LineKind::kValidation);
  }

 private:
  std::optional<double> lowest_;
  std::optional<double> highest_;
  std::vector<LineKind> kinds_;
};

}  // namespace winnow
