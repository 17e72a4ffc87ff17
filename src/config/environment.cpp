#include "config/environment.h"

#include <fmt/core.h>

#include "base/secrets.h"
#include "base/text.h"

namespace winnow::config {
namespace {

Template expand_references(const DocumentNode& entry, const std::string& text,
                           const LoadContext& context, const ParseTemplate& parse) {
  Template whole;
  for (const auto& [literal, name] : split_at_references(text)) {
    whole.append(parse(entry, literal));
    if (name.empty()) continue;
    const auto value = context.variable ? context.variable(name) : std::nullopt;
    if (!value) {
      entry.fail(fmt::format(
          "{0} is not set where winnow runs; export it, or write $${{{0}}} to pass the text on",
          name));
    }
    whole.append({{"", ""}, {Variable{name, *value}}});
  }
  return whole;
}

}  // namespace

std::string EnvEntry::render(const Bindings& bindings) const {
  if (!bindings.hides_secrets) return name + "=" + value.render(bindings);
  return name + "=" + hide_variable(name, as_written.render(bindings));
}

std::vector<EnvEntry> read_env(const DocumentNode& env, const LoadContext& context,
                               const ParseTemplate& parse) {
  std::vector<EnvEntry> entries;
  for (const DocumentNode& entry : env.entries()) {
    if (entry.key.empty() || entry.key.find('=') != std::string::npos) {
      entry.fail(quote(entry.key) + " cannot be a variable's name");
    }
    for (const char* own : {"TRIAL", "ATTEMPT", "PARAMS", "DIR", "SEED", "CPUS", "GPU_FRACTION",
                            "PROJECT", "PROJECT_COPY"}) {
      if (entry.key == std::string("WINNOW_") + own)
        entry.fail("winnow sets " + entry.key + " itself");
    }
    const std::string text = entry.is_scalar() ? to_text(entry.scalar) : entry.text();
    entries.push_back(
        {entry.key, expand_references(entry, text, context, parse), parse(entry, text)});
  }
  return entries;
}

}  // namespace winnow::config
