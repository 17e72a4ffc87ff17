// What completed trials have shown of a trial that runs to its end.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "model/line_kind.h"
#include "model/records.h"

namespace winnow {

/// Each objective's last value came from a line of this kind.
using ResultKinds = std::vector<LineKind>;

/// Returns whether a trial with validation lines would put this result out of the ranking.
inline bool lacks_validation(const ResultKinds& kinds) {
  return std::ranges::any_of(kinds, [](LineKind kind) { return kind < LineKind::kTest; });
}

/// An unvalidated trial completed with an objective that came from a training line or an unmarked
/// one.
struct Unvalidated {
  TrialId trial;
  ConfigId config;
  Table params;
  ResultKinds kinds;
  bool might_validate = false;  // Another attempt might print validation lines.
};

/// Such a trial fails with this detail once others have validation lines.
constexpr std::string_view kLackedValidation =
    "printed its objective on no validation line, as other trials did";

class Precedent {
 public:
  void add_last_step(double step) {
    lowest_ = std::min(lowest_.value_or(step), step);
    highest_ = std::max(highest_.value_or(step), step);
  }

  /// Returns whether one of them is higher than any before.
  bool add_kinds(const ResultKinds& kinds) {
    kinds_.resize(std::max(kinds_.size(), kinds.size()), LineKind::kFallback);
    bool has_risen = false;
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      has_risen = has_risen || kinds[i] > kinds_[i];
      kinds_[i] = std::max(kinds_[i], kinds[i]);
    }
    return has_risen;
  }

  /// Returns whether all of them ended at this step. Until one has, `max_step` decides.
  [[nodiscard]] bool is_last_step(double step, std::optional<double> max_step) const {
    return lowest_ ? lowest_ == step && highest_ == step : max_step && step >= *max_step;
  }

  /// Returns whether a result of these kinds cannot be compared with theirs.
  [[nodiscard]] bool outranks(const ResultKinds& kinds) const {
    for (std::size_t i = 0; i < std::min(kinds.size(), kinds_.size()); ++i) {
      const bool are_validated = kinds_[i] == LineKind::kTest || kinds_[i] == LineKind::kValidation;
      if (kinds[i] <= LineKind::kTraining && kinds_[i] > kinds[i]) return true;
      if (kinds[i] == LineKind::kUnmarked && are_validated) return true;
    }
    return false;
  }

 private:
  std::optional<double> lowest_;
  std::optional<double> highest_;
  ResultKinds kinds_;
};

}  // namespace winnow
