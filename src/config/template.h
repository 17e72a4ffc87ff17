// A template is text with placeholders: `{name}` for a parameter, `{@name}` for what winnow
// provides.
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

struct Bindings;

/// A macro is a placeholder that a tracker adds. It passes all the parameters.
struct Macro {
  std::string_view name;
  std::vector<std::string> (*expand)(const Bindings&);
  bool is_one_word = false;
};

/// Holds the value of one of the driver's environment variables.
struct Variable {
  std::string name;
  std::string value;

  auto operator<=>(const Variable&) const = default;
};

/// Names a parameter that is an argument of its own, and whose booleans are flags.
struct Flag {
  std::string name;

  auto operator<=>(const Flag&) const = default;
};

/// A string is a parameter's name.
using Placeholder = std::variant<std::string, Builtin, const Macro*, Variable, Flag>;

/// Without a `base_config`, {@config} names this file in a trial's folder.
inline constexpr std::string_view kConfigName = "params.json";

/// Maps a parameter's name to the groups that it was written in, followed by its own key.
using KeyPaths = std::map<std::string, std::vector<std::string>>;

/// Holds what placeholders stand for in one attempt.
struct Bindings {
  const Table& params;
  AttemptId attempt;
  std::int64_t seed = 0;
  std::string dir;
  std::string_view port;
  const KeyPaths* key_paths = nullptr;
  const Spellings* spellings = nullptr;
  std::string_view config_name = kConfigName;
  bool hides_secrets = false;  // The result is stored or shown, and not run.
};

/// Returns exactly one word, unless the placeholder `is_many_words`.
std::vector<std::string> expand(const Placeholder& placeholder, const Bindings& bindings);
bool is_many_words(const Placeholder& placeholder);

struct Template {
  /// These come before, between and after the placeholders, so there is one more of them.
  std::vector<std::string> literals{""};
  std::vector<Placeholder> placeholders;

  /// Throws InputError, without a place, for a name that is not in `names`.
  static Template parse(std::string_view text, std::span<const std::string> names,
                        const LoadContext& context = {});
  /// Returns a template's source that renders as exactly `text`.
  static std::string escape(std::string_view text, std::span<const std::string> names);

  void append(const Template& more);
  /// Joins the words of one placeholder with spaces.
  [[nodiscard]] std::string render(const Bindings& bindings) const;
};

}  // namespace winnow::config
