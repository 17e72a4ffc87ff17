#include "config/spellings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/params.h"

namespace winnow::config {
namespace {

// What an expression gives is known only by trying it.
List computed_values(const space::Space& space, const std::string& name) {
  constexpr std::int64_t kSamples = 200;
  List values;
  for (std::int64_t index = 0; index < kSamples && space.size() != 0; ++index) {
    try {
      const space::Configuration params = space.sample(0, index).params;
      if (const Value* value = find(params, name)) values.push_back(*value);
    } catch (const InputError&) {
      continue;  // The search reports this if it ever meets the point.
    }
  }
  return values;
}

// A computed boolean is taken to have both values, since samples may miss one.
bool can_be(const space::Space& space, const space::Parameter& parameter, bool wanted) {
  if (parameter.zip) return std::ranges::count(parameter.zip->column, Value(wanted)) > 0;
  if (!parameter.expr) return parameter.domain.is_listed() && parameter.domain.find(wanted);
  return std::ranges::any_of(computed_values(space, parameter.name),
                             [](const Value& value) { return value.get<bool>() != nullptr; });
}

// An item of a list is spelled like a value of its own.
void collect_as_written(const DocumentNode& node, Spelling& spelling) {
  if (!node.as_written.empty()) spelling.as_written.emplace(to_text(node.scalar), node.as_written);
  for (const DocumentNode& inner : node.children) collect_as_written(inner, spelling);
}

}  // namespace

bool can_be_boolean(const space::Space& space, const space::Parameter& parameter) {
  return can_be(space, parameter, false) || (!parameter.expr && can_be(space, parameter, true));
}

Spellings read_spellings(const DocumentNode& document, const space::Space& space) {
  const DocumentNode* stated = document.find("booleans");
  const auto usual = stated != nullptr ? std::optional(stated->choice<Booleans>()) : std::nullopt;
  Spellings spellings;
  for (const space::Parameter& parameter : space.parameters()) {
    const DocumentNode& definition = *definition_of(*document.find("params"), parameter.name);
    Spelling spelling;
    if (const DocumentNode* own = definition.find("booleans")) {
      spelling.booleans = own->choice<Booleans>();
      if (!can_be_boolean(space, parameter))
        own->fail(quote(parameter.name) + " is never true or false, so 'booleans' has no effect");
    } else if (usual && can_be_boolean(space, parameter)) {
      spelling.booleans = usual;
    }
    collect_as_written(definition, spelling);
    if (spelling.booleans || !spelling.as_written.empty()) spellings[parameter.name] = spelling;
  }
  return spellings;
}

void check_false_is_spelled(const DocumentNode& document, const space::Space& space,
                            const Spellings& spellings) {
  for (const space::Parameter& parameter : space.parameters()) {
    const auto own = spellings.find(parameter.name);
    if (own != spellings.end() &&
        (own->second.booleans || own->second.as_written.contains("false")))
      continue;
    if (!can_be(space, parameter, false)) continue;
    const std::string flag = "--" + printable(parameter.name);
    std::string message = fmt::format(
        "{} can be false, and {{@flags}} must be told how your script takes that. Pass --booleans "
        "STYLE, or set booleans = \"STYLE\" at the top of the file or on the parameter:",
        quote(parameter.name));
    const auto offer = [&](Booleans style, const std::string& words, std::string_view argument) {
      message += fmt::format("\n  {:<7} {:<{}}  add_argument(\"{}\", {})", name_of(style), words,
                             (2 * flag.size()) + 15, flag, argument);
    };
    offer(Booleans::kSwitch, flag + " or nothing", "action=\"store_true\"");
    offer(Booleans::kNegate, flag + " or --no-" + flag.substr(2),
          "action=argparse.BooleanOptionalAction");
    offer(Booleans::kLower, fmt::format("{0} true or {0} false", flag), "type=json.loads");
    offer(Booleans::kPython, fmt::format("{0} True or {0} False", flag), "type=ast.literal_eval");
    offer(Booleans::kDigit, fmt::format("{0} 1 or {0} 0", flag), "type=int");
    definition_of(*document.find("params"), parameter.name)
        ->fail(message + "\nNo style suits type=bool, which takes any text for true.");
  }
}

}  // namespace winnow::config
