#include "run/load_sweep.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/text.h"
#include "config/spellings.h"
#include "config/toml.h"
#include "driver/driver_state.h"
#include "hydra/multirun.h"
#include "metrics/reader.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "pool/engine.h"
#include "run/earlier_sweeps.h"
#include "run/preflight_scripts.h"
#include "run/revise_results.h"

namespace winnow::run {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStandardInput = "-";

// It may be a socket, which /dev/stdin cannot open.
std::string read_standard_input() {
  std::string bytes(config::kMaxFileSize + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stdin));
  return bytes;
}

std::string read_input(const std::string& path) {
  auto bytes = os::read_file(path, config::kMaxFileSize + 1);
  if (bytes) return std::move(*bytes);
  const std::string why = os::error_text(errno);
  throw InputError("cannot read " + quote(os::shorten(path)) + ": " + why);
}

bool is_wandb(const Source& source) {
  return source.file && wandb::is_sweep_file(*source.file);
}

config::DocumentNode load_pools(const Source& source) {
  if (!source.pool_file) return {};
  config::DocumentNode pools = read_toml(*source.pool_file);
  pools.allow_keys("in a pool file", {"pool"});
  if (pools.children.empty()) pools.fail("there is no [[pool]] table");
  return pools;
}

config::Sweep read_wandb_sweep(const Source& source, config::LoadContext& context) {
  wandb::Translation translation = translate_file(source, context);
  context.base_folder = os::absolute(folder_of_program(source, translation));
  if (!translation.missing.empty()) throw InputError(join(translation.missing, "\n"));
  config::Sweep sweep = config::read_sweep(std::move(translation.document), context);
  sweep.warnings.insert(sweep.warnings.begin(), translation.warnings.begin(),
                        translation.warnings.end());
  return sweep;
}

void drop_search_limits(config::Sweep& sweep) {
  sweep.search.time.reset();
  sweep.search.trainings.reset();
  for (Objective& objective : sweep.objectives) objective.target.reset();
  // Patience says where a training ends, whereas the other rules compare trials.
  if (sweep.early_stop && sweep.early_stop->rule != search::Rule::kPatience)
    sweep.early_stop.reset();
}

}  // namespace

config::DocumentNode read_toml(const std::string& path) {
  if (wandb::is_sweep_file(path)) throw InputError(quote(path) + " must be written in TOML");
  if (os::is_folder(path)) throw InputError(quote(path) + " is a folder; name the sweep file");
  if (path == kStandardInput) return config::parse_toml(read_standard_input(), "stdin");
  return config::parse_toml(read_input(path), printable(path));
}

std::string folder_of(const std::string& file) {
  return os::absolute(fs::path(file).parent_path());
}

std::string default_directory(const std::string& file, const std::string& name) {
  return os::resolve(folder_of(file), name + std::string(kSweepSuffix));
}

config::LoadContext load_context_of(const Source& source) {
  return {
      .default_name =
          fs::path(source.file == kStandardInput ? "sweep" : source.file.value_or("sweep")).stem(),
      .base_folder = folder_of(is_wandb(source) ? "" : source.file.value_or("")),
      .in_allocation = pool::is_in_allocation(),
      .read_file = read_input,
      .variable = [](const std::string& name) { return os::variable(name.c_str()); },
      .foreign_budget_key = is_wandb(source) ? wandb::kBudgetKey : ""};
}

wandb::Translation translate_file(const Source& source, const config::LoadContext& context) {
  const std::string file = source.file.value_or("");
  return wandb::translate(context.read_file(file), file, source.flags, context, load_pools(source));
}

std::string folder_of_program(const Source& source, const wandb::Translation& translation) {
  const auto names_a_file_in = [&](const std::string& folder) {
    return std::ranges::any_of(translation.command_words, [&](const std::string& word) {
      return !word.starts_with('/') && os::file_size(os::resolve(folder, word));
    });
  };
  const std::string beside = fs::path(source.file.value_or("")).parent_path();
  const bool is_only_there = translation.document.find("workdir") == nullptr &&
                             !names_a_file_in(".") && names_a_file_in(beside);
  return is_only_there ? beside : "";
}

config::DocumentNode load_document(const Source& source) {
  config::DocumentNode document = source.file && !is_wandb(source)
                                      ? read_toml(*source.file)
                                      : config::DocumentNode{.origin = "the command line"};
  apply_source(source, document);
  return document;
}

void apply_source(const Source& source, config::DocumentNode& document) {
  for (const config::DocumentNode& pools : load_pools(source).children)
    document.set({"pool"}, pools);
  config::Flags flags = source.flags;
  hydra::take_line(flags, folder_of(source.file.value_or("")), document);
  config::apply(flags, document);
}

// A script that was given a boolean as a value must be given it so again.
config::Spellings flag_spellings(const config::Sweep& sweep) {
  const config::Command& command = sweep.command;
  config::Spellings spellings = command.spellings();
  for (const space::Parameter& parameter : sweep.space.parameters()) {
    if (command.uses(config::Builtin::kFlags) ||
        !(command.uses(config::Builtin::kArgs) || command.uses(parameter.name)) ||
        !config::can_be_boolean(sweep.space, parameter))
      continue;
    for (const char* word : {"true", "false"})
      spellings[parameter.name].as_written.emplace(word, word);
  }
  return spellings;
}

std::string pool_folder_of(const Source& source) {
  return folder_of(source.pool_file.value_or(source.file.value_or("")));
}

void find_templates(const std::string& folder, std::vector<config::Pool>& pools) {
  for (config::Pool& pool : pools) {
    if (auto* path = pool.engine.pod_template.get<std::string>())
      *path = os::resolve(folder, *path);
  }
}

LoadedSweep load(const Source& source) {
  if (!source.file && source.flags.command.empty() &&
      std::ranges::none_of(source.flags.settings, [](const config::Setting& setting) {
        return setting.key == "command" || setting.key == "function";
      })) {
    throw InputError(
        "name a sweep file, or give a command after --, also to resume; see winnow run --help");
  }
  if (source.directory == "") throw InputError("--dir needs a path");
  config::LoadContext context = load_context_of(source);
  config::Sweep sweep = is_wandb(source) ? read_wandb_sweep(source, context)
                                         : config::read_sweep(load_document(source), context);
  find_templates(pool_folder_of(source), sweep.pools);
  const std::string directory = os::absolute(
      source.directory.value_or(default_directory(source.file.value_or(""), sweep.name)));
  if (os::exists(directory) && !os::is_folder(directory)) {
    throw InputError(quote(os::shorten(directory)) +
                     " is a file, so it cannot be the sweep directory");
  }
  std::vector<std::string> files;
  for (const auto& file : {source.file, source.pool_file}) {
    if (file && os::file_size(*file))
      files.push_back(folder_of(*file) / fs::path(*file).filename());
  }
  for (const config::Pool& pool : sweep.pools) {
    if (const auto* path = pool.engine.pod_template.get<std::string>()) files.push_back(*path);
  }
  LoadedSweep loaded{std::move(sweep), {directory},      context.base_folder,
                     is_wandb(source), std::move(files), pool_folder_of(source)};
  read_earlier_sweeps(loaded);
  return loaded;
}

LoadedSweep amend(const LoadedSweep& loaded, const Source& source) {
  config::LoadContext context = load_context_of({});
  context.default_name = loaded.sweep.name;
  context.base_folder = loaded.base_folder;
  config::DocumentNode document = loaded.sweep.document;
  apply_source(source, document);
  LoadedSweep amended{config::read_sweep(std::move(document), context), loaded.paths,
                      loaded.base_folder, loaded.is_wandb_file, loaded.definition_files};
  amended.pool_folder = source.pool_file ? folder_of(*source.pool_file) : loaded.pool_folder;
  find_templates(amended.pool_folder, amended.sweep.pools);
  read_earlier_sweeps(amended);
  return amended;
}

store::ResumeRequest resume_request_of(const LoadedSweep& loaded, const Resuming& resuming) {
  const config::Sweep& sweep = loaded.sweep;
  const auto& baseline = sweep.search.baseline;
  const std::string space = sweep.space.signature() + (baseline ? " " + canonical(*baseline) : "");
  const bool endless = sweep.search.budget == search::kEndless;
  return {.space = sweep.space,
          .metadata = {.name = sweep.name,
                       .comparability_keys = sweep.comparability_keys(),
                       .objectives = sweep.objectives,
                       .params = sweep.space.names(),
                       .space = space,
                       .budget = endless ? std::nullopt : std::optional(sweep.search.configs()),
                       .scripts = digest_scripts(loaded),
                       .folder = loaded.base_folder,
                       .directory = loaded.paths.folder,
                       .templates = sweep.command.file_names(),
                       .spellings = config::to_value(flag_spellings(sweep)),
                       .reader_version = metrics::Reader::kVersion,
                       .repeats = sweep.search.repeats,
                       .is_grid = sweep.search.method == search::Method::kGrid,
                       .is_remote = !sweep.is_local(),
                       .effort =
                           canonical(List{sweep.search.budget, sweep.search.trainings,
                                          sweep.search.time, sweep.document.plain()["early_stop"]}),
                       .counts_steps = sweep.search.trainings.has_value(),
                       .baseline = baseline,
                       .requirement = sweep.search.requirement},
          .search = space + " " + sweep.search_fingerprint(),
          .retry_failed = resuming.retry_failed,
          .accept = resuming.accept,
          .make_rereader = rereader_factory(sweep, loaded.paths.folder, read_in_pieces),
          .find_unpruned = [&sweep](auto history, auto departed) {
            return search::find_unpruned(driver::search_spec(sweep), history, departed);
          }};
}

void keep_only_additions(config::Sweep& sweep, store::ResumeRequest& request) {
  drop_search_limits(sweep);
  sweep.search.budget = 0;
  request.metadata.only_added = true;
  request.find_unpruned = nullptr;
}

void turn_into_race(config::Sweep& sweep, store::ResumeRequest& request) {
  drop_search_limits(sweep);
  request.metadata.race = sweep.search.confirm;
  request.metadata.only_added = false;
  request.retry_failed = false;
  request.accept.reset();
  request.find_unpruned = nullptr;
}

}  // namespace winnow::run
