// Implements `winnow import`.
#include "base/text.h"
#include "cli/commands.h"
#include "config/toml.h"
#include "config/toml_writer.h"
#include "run/load_sweep.h"

namespace winnow::cli {
namespace {

// Validates the document apart from what is missing, and returns whether the search has an end.
bool validate(config::DocumentNode document, const config::LoadContext& context,
              std::vector<std::string>& warnings) {
  const auto fill = [&](const std::vector<std::string>& path, Value value) {
    document.set(path, config::scalar_node(std::move(value), document.origin));
  };
  const bool has_budget = !document.plain()["search"]["trials"].is_null();
  if (document.find("command") == nullptr) fill({"command"}, "true");
  if (!has_budget) fill({"search", "trials"}, 1);
  const config::Sweep sweep = config::read_sweep(std::move(document), context);
  warnings.insert(warnings.end(), sweep.warnings.begin(), sweep.warnings.end());
  return has_budget || sweep.space.size() || sweep.search.time || sweep.ends_at_target;
}

}  // namespace

int execute(const Import& import) {
  const std::string file = import.source.file.value_or("");
  if (!wandb::is_sweep_file(file))
    throw InputError("import reads a W&B sweep file, whose name ends in .yaml, .yml or .json");
  const config::LoadContext context = run::load_context_of(import.source);
  wandb::Translation translation = run::translate_file(import.source, context);
  auto& [document, warnings, descriptions, missing, words] = translation;
  if (const std::string folder = run::folder_of_program(import.source, translation);
      !folder.empty()) {
    document.set({"workdir"}, config::scalar_node(folder, document.origin));
    warnings.push_back("all trials will share the workdir " + quote(folder) +
                       "; to give each its own copy, run winnow import in that folder");
  }
  if (!validate(document, context, warnings)) {
    missing.push_back(document.origin + ": the search has no end; pass --trials N");
  }
  std::string text = "# Imported from " + printable(file) + ".\n";
  for (const std::string& description : descriptions) {
    for (const std::string_view line : split(trim(description), '\n'))
      text += "# " + printable(line) + "\n";
  }
  if (file.find('/') != std::string::npos && document.find("command") != nullptr)
    text += "# Paths start from this file's folder, so keep it where winnow import was run.\n";
  text += "\n" + std::string(trim(config::write_toml(document))) + "\n";
  // The output must also meet the limits on a TOML file.
  std::ignore = config::parse_toml(text, "the TOML for " + file);

  for (const auto* list : {&warnings, &missing}) {
    for (const std::string& warning : *list) terminal::say("warning: " + warning);
  }
  terminal::Output out;
  out.write(text);
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
