// Text with placeholders: `{name}` for a parameter, `{@name}` for what winnow provides.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "base/value.h"
#include "config/arguments.h"
#include "config/load_context.h"
#include "config/wandb_spelling.h"

namespace winnow::config {

enum class Builtin : std::uint8_t {
  kFlags,
  kArgs,
  kHydra,
  kJson,
  kConfig,
  kId,
  kDir,
  kSeed,
  kAttempt,
  kPort
};

inline constexpr std::string_view kWandbPrefix = "@wandb.";
inline constexpr std::string_view kVariablePrefix = "@wandb.envvar.";

/// The value of one of the driver's variables.
struct Variable {
  std::string value;

  auto operator<=>(const Variable&) const = default;
};

/// A parameter that is an argument of its own, and whose booleans are flags.
struct Flag {
  std::string name;

  auto operator<=>(const Flag&) const = default;
};

/// A string is a parameter's name.
using Placeholder = std::variant<std::string, Builtin, WandbMacro, Variable, Flag>;

/// The file in a trial's folder that {@config} names.
inline constexpr std::string_view kConfigName = "params.json";

/// What placeholders stand for in one attempt.
struct Bindings {
  const Table& params;
  AttemptId attempt;
  std::int64_t seed = 0;
  std::string dir;
  std::string_view port;
  const Paths* paths = nullptr;  // needed for W&B's macros
  const Spellings* spellings = nullptr;
};

/// One word, or any number for those that `is_many_words`.
std::vector<std::string> expand(const Placeholder& placeholder, const Bindings& bindings);
bool is_many_words(const Placeholder& placeholder);

struct Template {
  /// One more than there are placeholders: the text before, between and after them.
  std::vector<std::string> literals{""};
  std::vector<Placeholder> placeholders;

  /// Throws InputError, without a place, for a name that is not in `names`.
  static Template parse(std::string_view text, std::span<const std::string> names,
                        const LoadContext& context = {});
  /// What `parse` reads as this very text.
  static std::string escape(std::string_view text, std::span<const std::string> names);

  void append(const Template& more);
  /// Many words are joined by spaces.
  [[nodiscard]] std::string render(const Bindings& bindings) const;
};

}  // namespace winnow::config
