#include "config/template.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "config/tracker.h"

namespace winnow::config {
namespace {

// These are in the order of Builtin.
constexpr auto kBuiltins = std::to_array<std::string_view>(
    {"@flags", "@args", "@hydra", "@json", "@config", "@id", "@dir", "@seed", "@attempt", "@port"});

// Rejects what shells, awk and JSON put in braces: {1..3}, {a,b}, {print $1}, {"a": 1}.
bool looks_like_name(std::string_view text) {
  if (text.starts_with('@')) text.remove_prefix(1);
  return !text.empty() && !is_digit(text[0]) && text[0] != '-' && text[0] != '.' &&
         text.find("..") == std::string_view::npos && std::ranges::all_of(text, [](char c) {
           return is_word_char(c) || c == '-' || c == '.' || static_cast<unsigned char>(c) >= 0x80;
         });
}

// Returns the name in the braces at the front of `text`, or nothing if they hold no name.
std::string_view braced_name(std::string_view text, std::span<const std::string> names) {
  if (!text.starts_with('{')) return {};
  const std::size_t end = text.find_first_of("{}", 1);
  if (end == std::string_view::npos || text[end] != '}') return {};
  const std::string_view name = text.substr(1, end - 1);
  return looks_like_name(name) || std::ranges::count(names, name) > 0 ? name : std::string_view();
}

Placeholder look_up(std::string_view name, std::span<const std::string> names,
                    const LoadContext& context) {
  if (std::ranges::count(names, name) > 0) return std::string(name);
  if (auto placeholder = find_tracker_placeholder(name, context)) return std::move(*placeholder);
  if (const auto* builtin = std::ranges::find(kBuiltins, name); builtin != kBuiltins.end()) {
    return static_cast<Builtin>(builtin - kBuiltins.begin());
  }
  std::vector<std::string> known(names.begin(), names.end());
  known.insert(known.end(), kBuiltins.begin(), kBuiltins.end());
  for (const Macro& macro : tracker_macros()) known.emplace_back(macro.name);
  std::string hint = suggest(name, known);
  if (hint.empty()) hint = fmt::format("; to pass it on as it is, write {{{{{}}}}}", name);
  throw InputError(fmt::format("unknown placeholder {{{}}}{}", name, hint));
}

}  // namespace

bool is_many_words(const Placeholder& placeholder) {
  if (const auto* macro = std::get_if<const Macro*>(&placeholder)) return !(*macro)->is_one_word;
  return std::holds_alternative<Flag>(placeholder) || placeholder == Placeholder(Builtin::kFlags) ||
         placeholder == Placeholder(Builtin::kArgs) || placeholder == Placeholder(Builtin::kHydra);
}

std::vector<std::string> expand(const Placeholder& placeholder, const Bindings& bindings) {
  static const Spellings none;
  const Spellings& spellings = bindings.spellings != nullptr ? *bindings.spellings : none;
  if (const auto* name = std::get_if<std::string>(&placeholder)) {
    const Value* value = find(bindings.params, *name);
    return {value != nullptr ? as_text(*name, *value, spellings) : ""};
  }
  if (const auto* flag = std::get_if<Flag>(&placeholder)) {
    const Value* value = find(bindings.params, flag->name);
    return value != nullptr ? as_word(flag->name, *value, spellings) : std::vector<std::string>();
  }
  if (const auto* variable = std::get_if<Variable>(&placeholder)) {
    const bool is_hidden = bindings.hides_secrets && is_secret(variable->name, variable->value);
    return {is_hidden ? reference_to(variable->name) : variable->value};
  }
  if (const auto* macro = std::get_if<const Macro*>(&placeholder))
    return (*macro)->expand(bindings);
  switch (std::get<Builtin>(placeholder)) {
    case Builtin::kFlags: return as_flags(bindings.params, spellings);
    case Builtin::kArgs: return as_args(bindings.params, spellings);
    case Builtin::kHydra: return as_hydra(bindings.params, spellings);
    case Builtin::kJson: return {to_json(nest(bindings.params))};
    case Builtin::kConfig: return {fmt::format("{}/{}", bindings.dir, bindings.config_name)};
    case Builtin::kId: return {std::to_string(bindings.attempt.trial.value)};
    case Builtin::kDir: return {bindings.dir};
    case Builtin::kSeed: return {std::to_string(bindings.seed)};
    case Builtin::kAttempt: return {std::to_string(bindings.attempt.number)};
    case Builtin::kPort: break;
  }
  return {std::string(bindings.port)};
}

Template Template::parse(std::string_view text, std::span<const std::string> names,
                         const LoadContext& context) {
  Template parsed;
  while (!text.empty()) {
    std::string& literal = parsed.literals.back();
    std::size_t length = 1;
    const std::string_view name = braced_name(text, names);
    const std::string_view inner = text[0] == '{' ? braced_name(text.substr(1), names) : "";
    if (text.starts_with("${")) {
      length = 2;
      literal += "${";
    } else if (!inner.empty() && text.substr(inner.size() + 2).starts_with("}}")) {
      length = inner.size() + 4;
      literal += text.substr(1, length - 2);
    } else if (!name.empty()) {
      length = name.size() + 2;
      parsed.placeholders.push_back(look_up(name, names, context));
      parsed.literals.emplace_back();
    } else {
      literal += text[0];
    }
    text.remove_prefix(length);
  }
  return parsed;
}

std::string Template::escape(std::string_view text, std::span<const std::string> names) {
  std::string escaped;
  while (!text.empty()) {
    const std::string_view name = braced_name(text, names);
    const std::size_t length = !name.empty() ? name.size() + 2 : (text.starts_with("${") ? 2 : 1);
    escaped += name.empty() ? std::string(text.substr(0, length)) : fmt::format("{{{{{}}}}}", name);
    text.remove_prefix(length);
  }
  return escaped;
}

void Template::append(const Template& more) {
  literals.back() += more.literals[0];
  literals.insert(literals.end(), more.literals.begin() + 1, more.literals.end());
  placeholders.insert(placeholders.end(), more.placeholders.begin(), more.placeholders.end());
}

std::string Template::render(const Bindings& bindings) const {
  std::string text = literals[0];
  for (std::size_t i = 0; i < placeholders.size(); ++i) {
    text.append(join(expand(placeholders[i], bindings), " ")).append(literals[i + 1]);
  }
  return text;
}

}  // namespace winnow::config
