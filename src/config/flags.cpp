#include "config/flags.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"
#include "config/param_spec.h"
#include "config/toml.h"

namespace winnow::config {
namespace {

DocumentNode text_node(std::string_view text, const std::string& origin) {
  DocumentNode node = scalar_node(text, origin);
  if (!is_utf8(text)) node.fail("this is not UTF-8");
  return node;
}

void add_parameter(const std::string& assignment, std::span<const std::string> all,
                   DocumentNode& document, std::vector<std::string>& seen) {
  const DocumentNode place = text_node(assignment, "-p " + printable(assignment));
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) place.fail("write NAME=VALUES, such as lr=0.1,0.01");
  const std::string name = assignment.substr(0, equals);
  if (std::ranges::count(seen, name) > 0) place.fail(quote(name) + " is given twice");
  seen.push_back(name);
  const std::string_view spec = std::string_view(assignment).substr(equals + 1);
  std::vector<std::string> path{"params"};
  const DocumentNode* params = document.find("params");
  const bool lies_in_another = std::ranges::any_of(all, [&](const std::string& other) {
    return name.starts_with(other.substr(0, other.find('=')) + ".");
  });
  if (lies_in_another || (params != nullptr && params->find(name) != nullptr)) {
    path.push_back(name);  // It is one quoted key, in the file or beside the other.
  } else {
    for (const std::string_view part : split(name, '.')) path.emplace_back(part);
  }
  document.set(path, read_param_spec(spec, place.origin));
}

DocumentNode command_node(const Flags& flags) {
  const std::string origin = "the command after --";
  if (flags.command_is_shell_text) return scalar_node(flags.command.at(0), origin);
  return array_node(origin, List(flags.command.begin(), flags.command.end()));
}

// Reads the text as TOML if it is that, and otherwise keeps it as text.
DocumentNode read_setting(const DocumentNode& node, const std::string& table) {
  const std::string& text = node.text();
  if (auto value = parse_toml_value(text, node.origin)) return std::move(*value);
  if (table == "params" && (text.starts_with('[') || text.starts_with("{ ")))
    node.fail(R"(this is not valid TOML; text in a list needs quotes, as in ["a", "b"])");
  // TOML wants a digit before the point. A shell user does not expect that.
  const auto real = text.starts_with('.') ? parse_float(text) : std::nullopt;
  return real ? scalar_node(*real, node.origin) : node;
}

void apply_setting(const Setting& setting, DocumentNode& document) {
  const DocumentNode as_text = text_node(setting.value, setting.origin);
  const auto path = parse_toml_key(setting.key);
  if (!path) as_text.fail(quote(setting.key) + " is not a key");
  document.set(*path, setting.always_text ? as_text : read_setting(as_text, path->front()));
}

}  // namespace

Setting parse_setting(const std::string& assignment) {
  const DocumentNode place{.origin = "--set " + printable(assignment)};
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) place.fail("write KEY=VALUE, such as limits.grace=30s");
  return {place.origin, assignment.substr(0, equals), assignment.substr(equals + 1)};
}

void apply(const Flags& flags, DocumentNode& document) {
  std::vector<std::string> seen;
  for (const std::string& assignment : flags.params)
    add_parameter(assignment, flags.params, document, seen);
  if (!flags.command.empty()) document.set({"command"}, command_node(flags));
  for (const Setting& setting : flags.settings) apply_setting(setting, document);
}

}  // namespace winnow::config
