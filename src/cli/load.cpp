#include "cli/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/text.h"
#include "cli/scripts.h"
#include "cli/wandb_file.h"
#include "config/toml.h"
#include "driver/stop_rules.h"
#include "os/files.h"
#include "os/host.h"
#include "pool/slurm.h"

namespace winnow::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".winnow";

std::string read_input(const std::string& path) {
  auto bytes = os::read_file(path, config::kLargestFile + 1);
  if (bytes) return std::move(*bytes);
  const std::string why = os::error_text(errno);
  throw InputError("cannot read " + quote(os::shorten(path)) + ": " + why);
}

config::Node read_toml(const std::string& path) {
  if (wandb::is_sweep_file(path)) throw InputError(quote(path) + " must be written in TOML");
  if (os::is_folder(path)) throw InputError(quote(path) + " is a folder; name the sweep file");
  return config::parse_toml(read_input(path), printable(path));
}

// That of the path as given: a link to a shared sweep file runs where the link is.
std::string folder_of(const std::string& file) {
  return os::absolute(fs::path(file).parent_path());
}

bool is_wandb(const Source& source) {
  return source.file && wandb::is_sweep_file(*source.file);
}

config::Sweep read_wandb_sweep(const Source& source, const config::Surroundings& surroundings) {
  wandb::Translation translation = translate_file(source, surroundings);
  if (!translation.gaps.empty()) throw InputError(join(translation.gaps, "\n"));
  config::Sweep sweep = config::read_sweep(std::move(translation.document), surroundings);
  sweep.warnings.insert(sweep.warnings.begin(), translation.warnings.begin(),
                        translation.warnings.end());
  return sweep;
}

bool holds_sweep(const std::string& folder) {
  return os::exists(store::Layout{folder}.database());
}

std::string only_sweep_here() {
  std::vector<std::string> found;
  for (const std::string& name : os::list_folder(".")) {
    if (name.ends_with(kSuffix) && holds_sweep(name)) found.push_back(name);
  }
  if (found.size() == 1) return found[0];
  if (found.empty() && holds_sweep(".")) return ".";
  throw InputError(found.empty() ? "no sweep has been run in this folder; name one"
                                 : "there are several sweeps here; name one of " +
                                       printable(join(found, ", ")));
}

// A file that is being edited may be broken, and its sweep can still be asked about.
std::string directory_beside(const std::string& file) {
  std::string name = fs::path(file).stem();
  if (wandb::is_sweep_file(file)) return os::resolve(folder_of(file), name.append(kSuffix));
  try {
    const config::Node document = read_toml(file);
    if (const config::Node* written = document.find("name")) name = spell(written->scalar);
  } catch (const InputError&) {
    if (!holds_sweep(os::resolve(folder_of(file), name.append(kSuffix)))) throw;
    return os::resolve(folder_of(file), name);
  }
  return os::resolve(folder_of(file), name.append(kSuffix));
}

std::string directory_named(const std::string& name) {
  if (os::is_folder(name) && holds_sweep(name)) return name;
  if (std::string longer = name + std::string(kSuffix); holds_sweep(longer)) return longer;
  if (!os::exists(name)) throw InputError("there is no sweep at " + quote(name));
  if (os::is_folder(name)) return name;
  if (name.ends_with(".db") && fs::path(name).filename() != "sweep.db") {
    throw InputError("winnow reads a database only under the name sweep.db, not " + quote(name));
  }
  return fs::path(name).filename() == "sweep.db" ? folder_of(name) : directory_beside(name);
}

}  // namespace

config::Surroundings surroundings_of(const Source& source) {
  return {.default_name = fs::path(source.file.value_or("sweep")).stem(),
          .base_folder = folder_of(is_wandb(source) ? "" : source.file.value_or("")),
          .in_allocation = pool::is_in_allocation(),
          .read_file = read_input,
          .variable = [](const std::string& name) { return os::variable(name.c_str()); },
          .is_wandb_file = is_wandb(source)};
}

config::Node load_pools(const Source& source) {
  if (!source.pool_file) return {};
  config::Node pools = read_toml(*source.pool_file);
  pools.allow_keys("in a pool file", {"pool"});
  if (pools.children.empty()) pools.fail("there is no [[pool]] table");
  return pools;
}

config::Node load_document(const Source& source) {
  config::Node document = source.file && !is_wandb(source)
                              ? read_toml(*source.file)
                              : config::Node{.origin = "the command line"};
  for (const config::Node& pools : load_pools(source).children)
    document.set(std::vector<std::string>{"pool"}, pools);
  config::apply(source.flags, document);
  return document;
}

void find_templates(const Source& source, std::vector<config::Pool>& pools) {
  const std::string folder = folder_of(source.pool_file.value_or(source.file.value_or("")));
  for (config::Pool& pool : pools) {
    if (auto* path = pool.engine.pod_template.get<std::string>())
      *path = os::resolve(folder, *path);
  }
}

Loaded load(const Source& source) {
  if (!source.file && source.flags.command.empty() &&
      std::ranges::none_of(source.flags.settings, [](const config::Setting& setting) {
        return setting.key == "command" || setting.key == "function";
      })) {
    throw InputError("name a sweep file, or give a command after --; see winnow run --help");
  }
  if (source.directory == "") throw InputError("--dir needs a path");
  const config::Surroundings surroundings = surroundings_of(source);
  config::Sweep sweep = is_wandb(source) ? read_wandb_sweep(source, surroundings)
                                         : config::read_sweep(load_document(source), surroundings);
  find_templates(source, sweep.pools);
  const std::string directory = os::absolute(source.directory.value_or(
      os::resolve(folder_of(source.file.value_or("")), sweep.name + std::string(kSuffix))));
  if (os::exists(directory) && !os::is_folder(directory)) {
    throw InputError(quote(os::shorten(directory)) +
                     " is a file, so it cannot be the sweep directory");
  }
  return {std::move(sweep), {directory}, surroundings.base_folder, is_wandb(source)};
}

store::Layout locate(const SweepName& name) {
  store::Layout layout{os::absolute(name ? directory_named(*name) : only_sweep_here())};
  if (!holds_sweep(layout.folder)) {
    throw InputError("this sweep has not been run: there is no " + os::shown(layout.database()));
  }
  return layout;
}

store::Intent intent_of(const Loaded& loaded, const Resuming& resuming) {
  const config::Sweep& sweep = loaded.sweep;
  const std::string space = sweep.space.signature();
  const bool endless = sweep.search.budget == search::kEndless;
  return {.space = sweep.space,
          .facts = {.name = sweep.name,
                    .meaning = sweep.meaning(),
                    .objectives = sweep.objectives,
                    .params = sweep.space.names(),
                    .space = space,
                    .budget = endless ? std::nullopt : std::optional(sweep.search.budget),
                    .scripts = digest_scripts(loaded),
                    .folder = loaded.base_folder,
                    .directory = loaded.layout.folder,
                    .templates = sweep.command.file_names(),
                    .repeats = sweep.search.repeats},
          .search = space + " " + sweep.search_fingerprint(),
          .retry_failed = resuming.retry_failed,
          .accept = resuming.accept};
}

std::optional<std::int64_t> count_new(const config::Sweep& sweep, const Standing& standing) {
  if (!driver::has_work(sweep, standing)) return 0;
  if (standing.used_up) return std::ssize(standing.owed);
  if (sweep.search.budget == search::kEndless) return std::nullopt;
  return count_trials(std::max<std::int64_t>(sweep.search.budget - standing.budget_used, 0),
                      sweep.search.repeats, std::ssize(standing.owed));
}

std::optional<std::string> note_on_placeholders(const config::Sweep& sweep) {
  if (sweep.command.passes_parameters() || sweep.search.budget == 1) return std::nullopt;
  return "note: the command has no placeholder such as {@flags}, so trials find their parameters "
         "only in $WINNOW_PARAMS";
}

std::string describe_search(const config::Sweep& sweep) {
  const search::Settings& search = sweep.search;
  const auto size = sweep.space.size();
  const std::string about = sweep.space.census().is_exact() ? "" : "at most ";
  const std::string noun = search.repeats > 1 ? "configuration" : "trial";
  std::string text = search.budget == search::kEndless ? noun + "s" : count_of(search.budget, noun);
  if (search.budget == size) text.insert(0, about);
  if (search.repeats > 1) text += " of " + count_of(search.repeats, "trial") + " each";
  if (search.method != search::Method::kGrid) {
    text += search.method == search::Method::kRandom
                ? " drawn at random"
                : fmt::format(" chosen by {}{}", name_of(search.method),
                              search.automatic ? " (auto)" : "");
    if (size) text += " from " + about + count_of(*size, "point");
  } else if (search.budget == size) {
    text += search.shuffle ? ", the whole grid, shuffled" : ", the whole grid";
  } else {
    text += search.shuffle ? " from the shuffled grid" : " from the start of the grid";
  }
  if (sweep.early_stop)
    text += fmt::format(", stopped early by {}", name_of(sweep.early_stop->rule));
  if (search.budget == search::kEndless && sweep.ends_at_target())
    text += ", until the target is reached";
  return search.time ? text + ", for at most " + format_duration(*search.time) : text;
}

}  // namespace winnow::cli
