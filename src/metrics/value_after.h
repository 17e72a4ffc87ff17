// Parses the number that a trial's output puts after a name, as in `loss: 0.31`, `'loss': '0.31'`,
// `loss=tensor(0.31)`, `loss 0.31` and `| loss | 0.31 |`.
#pragma once

#include <optional>
#include <string_view>

namespace winnow::metrics {

struct FoundNumber {
  double value = 0;
  bool assigned = false;  // More than space stands between the name and the number.
  /// A comma in it could be a decimal one, or separate thousands or items, so `value` is useless.
  bool is_ambiguous = false;
  std::optional<double> bracketed{};  // This is the 63.2 of `80.6 (63.2)`.
};

/// `rest` is what follows the name on its line. Returns nothing if that is not a number, or only
/// the start of something else, such as a time, a version or a file's name.
std::optional<FoundNumber> value_after(std::string_view rest);

/// Does the same for a count of progress, which may also stand in brackets, as in `Epoch [4/5]`,
/// and have any commas between thousands.
std::optional<FoundNumber> count_after(std::string_view rest);

/// Returns the number that `text` starts with, by the same rules.
std::optional<double> leading_number(std::string_view text);

}  // namespace winnow::metrics
