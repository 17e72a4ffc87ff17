// Parameters as W&B's agent hands them to a program: in Python's spelling, and with one entry for
// each group.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"
#include "base/value.h"

namespace winnow::config {

enum class WandbMacro : std::uint8_t {
  kArgs,
  kNoHyphens,
  kNoBooleanFlags,
  kNoEquals,
  kAppendHydra,
  kOverrideHydra,
  kJson,
  kJsonFile,
};

// In a trial's folder.
inline constexpr std::string_view kWandbJsonName = "wandb-params.json";
inline constexpr std::string_view kWandbConfigName = "wandb-params.yaml";

/// For each parameter, the groups that it was written in, and then its own key. To W&B, a dot
/// within a key makes no group.
using Paths = std::map<std::string, std::vector<std::string>>;

Table group_as_written(const Table& params, const Paths& paths);

// These take what `group_as_written` gives.
std::vector<std::string> expand_macro(WandbMacro macro, const Table& grouped,
                                      const std::string& dir);
/// The file that wandb.init() loads.
std::string wandb_config_file(const Table& grouped);

/// As `str` gives it, except that whole floats have become integers on their way through W&B.
std::string python_text(const Value& value);
std::string python_float(double real);

}  // namespace winnow::config

template <>
inline constexpr auto winnow::kNames<winnow::config::WandbMacro> = std::to_array<std::string_view>(
    {"args", "args_no_hyphens", "args_no_boolean_flags", "args_no_equals", "args_append_hydra",
     "args_override_hydra", "args_json", "args_json_file"});
