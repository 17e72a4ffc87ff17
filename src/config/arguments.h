// Writes values as command-line arguments, in the spellings that parsers expect.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "base/value.h"

namespace winnow::config {

enum class Booleans : std::uint8_t { kSwitch, kNegate, kLower, kPython, kDigit };

/// Says how one parameter's values are written, where that is not the default.
struct Spelling {
  std::optional<Booleans> booleans{};
  std::map<std::string, std::string> as_written{};  // The keys are the default spellings.

  /// Returns whether a boolean is a flag, and not a value.
  [[nodiscard]] bool is_flag() const {
    return booleans == Booleans::kSwitch || booleans == Booleans::kNegate;
  }
};

/// The keys are the parameters' names.
using Spellings = std::map<std::string, Spelling>;

Value to_value(const Spellings& spellings);
Spellings spellings_from(const Value& stored);

/// Writes one value within other text, where a boolean cannot be a flag.
std::string as_text(const std::string& name, const Value& value, const Spellings& spellings);
/// Writes one value as an argument of its own, which a false switch leaves out.
std::vector<std::string> as_word(const std::string& name, const Value& value,
                                 const Spellings& spellings);
/// Writes `--name value`, as argparse takes it. Null is left out, and booleans are switches by
/// default.
std::vector<std::string> as_flags(const Table& params, const Spellings& spellings = {});
/// Writes `--name=value`, with every value spelled out by default.
std::vector<std::string> as_args(const Table& params, const Spellings& spellings = {});
/// Writes `name=value`, in Hydra's override grammar.
std::vector<std::string> as_hydra(const Table& params, const Spellings& spellings = {});

}  // namespace winnow::config

template <>
inline constexpr auto winnow::kNames<winnow::config::Booleans> =
    std::to_array<std::string_view>({"switch", "negate", "lower", "python", "digit"});
