#include "metrics/running_mean.h"

#include <utility>

#include "base/number.h"
#include "base/text.h"

namespace winnow::metrics {

std::optional<BatchCount> find_batch_count(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t at = text.size(); at > 0 && (at = text.rfind('/', at - 1)) != text.npos;) {
    const std::string_view before = text.substr(0, at);
    const std::string_view after = trim(text.substr(at + 1));
    const std::size_t start = before.find_last_not_of(kDigits) + 1;
    const std::size_t length = after.find_first_not_of(kDigits);
    const auto done = parse_integer(before.substr(start));
    const auto total = parse_integer(after.substr(0, length));
    const std::string_view opening = trim(before.substr(0, start));
    if (!done || !total || *done > *total || !opening.ends_with('[')) continue;
    const std::string label = lowercase(opening.substr(0, opening.find_last_not_of("[: ") + 1));
    const bool is_date = length != after.npos && after[length] == '/';
    if (!is_date && !label.ends_with("epoch") && !label.ends_with("fold"))
      return BatchCount{*done, *total};
  }
  return std::nullopt;
}

std::optional<double> RunningMean::read(const Match& match, bool counts_batches) {
  constexpr double kMostApart = 2;
  if (!match.bracketed || !match.value) return std::nullopt;
  const double value = *match.value;
  const double bracket = *match.bracketed;
  const bool has_moved = std::exchange(last_, bracket) != bracket;
  if (bracket == value) {
    has_been_equal_ = has_been_equal_ || value != 0 || counts_batches;
    return bracket;
  }
  const bool is_near = bracket / value > 1 / kMostApart && bracket / value < kMostApart;
  const bool is_likely = has_been_equal_
                             ? counts_batches || is_near
                             : counts_batches && is_near && match.kind != LineKind::kUnmarked;
  is_certain_ = is_certain_ || (has_moved && is_likely);
  return is_certain_ ? match.bracketed : std::nullopt;
}

}  // namespace winnow::metrics
