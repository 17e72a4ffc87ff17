// `winnow import` prints the sweep file for what another tuner has: a W&B file, a Hydra multirun,
// an Optuna objective or an Optuna study.
#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/objectives.h"
#include "config/toml.h"
#include "config/toml_writer.h"
#include "hydra/multirun.h"
#include "os/files.h"
#include "run/load_sweep.h"
#include "studies/sweep_of_script.h"
#include "studies/sweep_of_study.h"

namespace winnow::cli {
namespace {

using config::DocumentNode;

struct Imported {
  DocumentNode document;
  std::vector<std::string> warnings{};
  std::vector<std::string> comments{};
};

// Validates the document apart from what is missing, and returns whether the search has an end.
bool validate(DocumentNode document, const config::LoadContext& context,
              std::vector<std::string>& warnings) {
  const auto fill = [&](const std::vector<std::string>& path, Value value) {
    document.set(path, config::scalar_node(std::move(value), document.origin));
  };
  const Value search = document.plain()["search"];
  const bool has_budget = !search["trials"].is_null() || !search["trainings"].is_null();
  const bool has_program =
      document.find("command") != nullptr || document.find("function") != nullptr;
  if (!has_program) fill({"command"}, "true");
  if (!has_budget) fill({"search", "trials"}, 1);
  const config::Sweep sweep = config::read_sweep(std::move(document), context);
  warnings.insert(warnings.end(), sweep.warnings.begin(), sweep.warnings.end());
  return has_budget || sweep.space.size() || sweep.search.time || sweep.ends_at_target;
}

// Returns what the flags alone say.
DocumentNode document_of_flags(run::Source source) {
  source.file.reset();
  source.flags.command.clear();
  return run::load_document(source);
}

Imported import_wandb(const run::Source& source, const config::LoadContext& context) {
  wandb::Translation translation = run::translate_file(source, context);
  const std::string folder = run::folder_of_program(source, translation);
  auto& [document, warnings, descriptions, missing, words] = translation;
  if (!folder.empty()) {
    document.set({"workdir"}, config::scalar_node(folder, document.origin));
    warnings.push_back("all trials will share the workdir " + quote(folder) +
                       "; to give each its own copy, run winnow import in that folder");
  }
  warnings.insert(warnings.end(), missing.begin(), missing.end());
  return {std::move(document), std::move(warnings), std::move(descriptions)};
}

Imported import_yaml(run::Source source, const config::LoadContext& context) {
  const std::string file = source.file.value_or("");
  Imported imported{{.origin = printable(file)}};
  if (!hydra::take_config(context.read_file(file), file, source.flags, context.base_folder,
                          imported.document))
    return import_wandb(source, context);
  run::apply_source(source, imported.document);
  return imported;
}

Imported import_script(const run::Source& source) {
  const std::string file = source.file.value_or("");
  const DocumentNode flags = document_of_flags(source);
  Imported imported{{.origin = printable(file)}};
  if (const DocumentNode* objective = flags.find("objective"))
    imported.document.set({"objective"}, *objective);
  const DocumentNode* python = flags.find("python");
  studies::describe_script(file,
                           python != nullptr ? python->text() : std::string(config::kDefaultPython),
                           imported.document, imported.warnings);
  run::apply_source(source, imported.document);
  return imported;
}

studies::Study read_study(const run::Source& source) {
  const std::string file = source.file.value_or("");
  const DocumentNode flags = document_of_flags(source);
  auto study = studies::read_study(file, os::absolute("."),
                                   config::read_objectives(flags.items_of("objective")));
  if (study) return std::move(*study);
  if (!os::exists(file)) throw InputError("there is no file " + quote(file));
  throw InputError(quote(file) +
                   " is not a W&B or Hydra file named .yaml, .yml or .json, a Python file, an "
                   "Optuna study or a Ray Tune experiment");
}

Imported import_study(const run::Source& source) {
  const std::string file = source.file.value_or("");
  if (os::is_folder(file)) {
    throw InputError("Ray's files do not hold the space; write [params], and put " +
                     printable(to_json(file)) + " in search.learn_from");
  }
  const studies::Study study = read_study(source);
  Imported imported{{.origin = printable(file)}};
  imported.comments.push_back("The study " + study.name + " has " +
                              count_of(std::ssize(study.trials), "trial") + ".");
  if (std::ranges::any_of(study.trials, &studies::Trial::breaks_a_constraint))
    imported.warnings.push_back(printable(file) + studies::kConstraintsAdvice);
  studies::describe_as_sweep(study, file, imported.document);
  run::apply_source(source, imported.document);
  if (imported.document.find("command") == nullptr && imported.document.find("function") == nullptr)
    imported.warnings.push_back(printable(file) +
                                ": a study does not say what to run; pass --set "
                                "function=train.py:objective, or a command after --");
  return imported;
}

Imported import_any(const run::Source& source, const config::LoadContext& context) {
  if (!source.file) {
    if (source.flags.command.empty())
      throw InputError("name a file, or give a Hydra multirun after --; see winnow import --help");
    return {run::load_document(source)};
  }
  const std::string& file = *source.file;
  if (file.ends_with(".py") || file.find(".py:") != std::string::npos) return import_script(source);
  const bool is_journal = os::read_file(file, 20).value_or("").starts_with("{\"op_code\"");
  return wandb::is_sweep_file(file) && !is_journal ? import_yaml(source, context)
                                                   : import_study(source);
}

void print_results(const studies::Study& study, terminal::Output& out) {
  for (const studies::Trial& trial : study.trials) {
    Table objectives;
    for (const double value : trial.values)
      objectives.emplace_back(study.objectives.at(objectives.size()).metric, value);
    const auto& last = trial.last_report;
    out.line(to_json(Table{{"id", trial.id},
                           {"state", name_of(trial.state)},
                           {"params", trial.params},
                           {"objectives", std::move(objectives)},
                           {"last_step", last ? Value(last->step) : Value()},
                           {"last_value", last ? Value(last->value) : Value()}}));
  }
}

std::string as_sweep_file(const run::Source& source) {
  config::LoadContext context = run::load_context_of(source);
  context.base_folder = os::absolute(".");
  auto [document, warnings, comments] = import_any(source, context);
  if (!validate(document, context, warnings))
    warnings.push_back(document.origin + ": the search has no end; pass --trials N");
  const std::string file = source.file.value_or("the command line");
  std::string text = "# Imported from " + printable(file) + ".\n";
  for (const std::string& comment : comments) {
    for (const std::string_view line : split(trim(comment), '\n'))
      text += "# " + printable(line) + "\n";
  }
  if (file.find('/') != std::string::npos &&
      (document.find("command") != nullptr || document.find("function") != nullptr))
    text += "# Paths start from this file's folder, so keep it where winnow import was run.\n";
  text += "\n" + std::string(trim(config::write_toml(document))) + "\n";
  // The output must also meet the limits on a TOML file.
  std::ignore = config::parse_toml(text, "the TOML for " + file);
  for (const std::string& warning : warnings) terminal::say("warning: " + warning);
  return text;
}

}  // namespace

int execute(const Import& import) {
  terminal::Output out;
  if (import.results) {
    print_results(read_study(import.source), out);
  } else {
    out.write(as_sweep_file(import.source));
  }
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
