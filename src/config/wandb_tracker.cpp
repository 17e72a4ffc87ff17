// Hands a trial its parameters as W&B's agent would.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/digest.h"
#include "config/python_text.h"
#include "config/tracker.h"

namespace winnow::config {
namespace {

using Words = std::vector<std::string>;

// Nests the parameters in the groups that they were written in. To W&B, a dot within a key makes
// no group.
Table grouped(const Bindings& bindings) {
  Table table;
  for (const auto& [name, value] : bindings.params) {
    const bool has_path = bindings.key_paths != nullptr && bindings.key_paths->contains(name);
    insert_at(table, has_path ? bindings.key_paths->at(name) : Words{name}, value);
  }
  return table;
}

std::string as_json(const Bindings& bindings) {
  return python_literal(grouped(bindings), Dialect::kJson);
}

std::string as_yaml(const Bindings& bindings) {
  std::string text = "wandb_version: 1\n";
  for (const auto& [name, value] : grouped(bindings)) {
    text += fmt::format("{}:\n  value: {}\n", python_literal(name, Dialect::kYaml),
                        python_literal(value, Dialect::kYaml));
  }
  return text;
}

constexpr TrackerFile kJsonFile{"wandb-params.json", as_json};
// wandb.init() loads this file.
constexpr TrackerFile kConfigFile{"wandb-params.yaml", as_yaml};

enum class Style : std::uint8_t { kEquals, kBooleanFlags, kSeparate };

Words args(const Bindings& bindings, const std::string& prefix, Style style = Style::kEquals) {
  Words words;
  for (const auto& [name, value] : grouped(bindings)) {
    if (style == Style::kBooleanFlags && value.get<bool>() != nullptr) {
      if (value == Value(true)) words.push_back(prefix + name);
    } else if (style == Style::kSeparate) {
      words.insert(words.end(), {prefix + name, python_text(value)});
    } else {
      words.push_back(prefix + name + "=" + python_text(value));
    }
  }
  return words;
}

constexpr auto kMacros = std::to_array<Macro>({
    {"@wandb.args", [](const Bindings& b) { return args(b, "--"); }},
    {"@wandb.args_no_hyphens", [](const Bindings& b) { return args(b, ""); }},
    {"@wandb.args_no_boolean_flags",
     [](const Bindings& b) { return args(b, "--", Style::kBooleanFlags); }},
    {"@wandb.args_no_equals", [](const Bindings& b) { return args(b, "--", Style::kSeparate); }},
    {"@wandb.args_append_hydra", [](const Bindings& b) { return args(b, "+"); }},
    {"@wandb.args_override_hydra", [](const Bindings& b) { return args(b, "++"); }},
    {"@wandb.args_json", [](const Bindings& b) { return Words{as_json(b)}; }, true},
    {"@wandb.args_json_file",
     [](const Bindings& b) { return Words{fmt::format("{}/{}", b.dir, kJsonFile.name)}; }, true},
});
constexpr const Macro* kJsonFileMacro = &kMacros.back();

}  // namespace

std::string_view tracker_key() {
  return "wandb";
}

std::optional<TrackerSettings> read_tracker(const DocumentNode& document,
                                            const LoadContext& context) {
  const DocumentNode* table = document.find(tracker_key());
  if (table == nullptr) return std::nullopt;
  table->allow_keys("in [wandb]", {"project", "entity"});
  if (document.find("function") != nullptr) {
    table->fail(
        "[wandb] is for a command; a function is given its parameters, and returns its metrics");
  }
  protocol::TrackerSettings wandb;
  wandb.sweep_id = Digest::of(context.base_folder + "/" + context.default_name).hex().substr(0, 8);
  if (const DocumentNode* project = table->find("project")) wandb.project = project->text();
  if (const DocumentNode* entity = table->find("entity")) wandb.entity = entity->text();
  return wandb;
}

std::span<const Macro> tracker_macros() {
  return kMacros;
}

std::optional<Placeholder> find_tracker_placeholder(std::string_view name,
                                                    const LoadContext& context) {
  constexpr std::string_view kVariablePrefix = "@wandb.envvar.";
  if (name.starts_with(kVariablePrefix)) {
    const std::string variable(name.substr(kVariablePrefix.size()));
    return Variable{variable,
                    context.variable ? context.variable(variable).value_or(variable) : variable};
  }
  const Macro* macro = std::ranges::find(kMacros, name, &Macro::name);
  return macro != kMacros.end() ? std::optional<Placeholder>(macro) : std::nullopt;
}

std::vector<std::string> tracker_variables(const Bindings& bindings) {
  return {fmt::format("WANDB_SWEEP_PARAM_PATH={}/{}", bindings.dir, kConfigFile.name)};
}

std::vector<TrackerFile> tracker_files(bool is_on, const std::multiset<Placeholder>& used) {
  std::vector<TrackerFile> files;
  if (is_on) files.push_back(kConfigFile);
  if (used.contains(kJsonFileMacro)) files.push_back(kJsonFile);
  return files;
}

}  // namespace winnow::config
