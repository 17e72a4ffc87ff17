// Holds what winnow's own Python has said of a trial, in the lines that tagged_line.h describes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/tagged_line.h"

namespace winnow::metrics {

struct Notices {
  Value returned;  // A Hydra app returned this.
  List settings;   // Each is the key and the number of one of that app's settings.
  bool is_pruned = false;
  std::optional<protocol::Mismatch> mismatch;
  std::vector<std::string> event_files;  // These lie outside the trial's own folders.

  void add(const Notice& notice);
  [[nodiscard]] bool is_setting(const std::string& name, double value) const;
  /// Names the numbers that were returned, as for a function.
  [[nodiscard]] std::vector<protocol::Reading> returned_readings(
      std::span<const std::string> objectives) const;
};

}  // namespace winnow::metrics
