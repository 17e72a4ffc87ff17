// Tells whether the bracket in `80.6 (63.2)` is a running mean, and not a deviation or a record.
//
// A running mean equals the value at the first batch of a pass, or is near it on a line that counts
// the batches of training or validation. A record does so too, but only ever moves to the value.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "metrics/scanner.h"

namespace winnow::metrics {

/// Holds the "[3/12]" of a line.
struct BatchCount {
  std::int64_t done = 0;
  std::int64_t total = 0;
};

/// Returns the last count in the text that is not of epochs or folds.
std::optional<BatchCount> find_batch_count(std::string_view text);

/// Follows the bracketed values of one metric.
class RunningMean {
 public:
  /// Returns the mean, if the match's bracket is one or may yet prove to be.
  std::optional<double> read(const Match& match, bool counts_batches);

 private:
  std::optional<double> last_;
  bool has_been_equal_ = false;
  bool is_certain_ = false;
};

}  // namespace winnow::metrics
