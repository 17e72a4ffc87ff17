#include "run/locate_sweep.h"

#include <filesystem>

#include "base/text.h"
#include "os/files.h"
#include "run/load_sweep.h"

namespace winnow::run {
namespace {

namespace fs = std::filesystem;

bool holds_sweep(const std::string& folder) {
  return os::exists(store::SweepPaths{folder}.database());
}

std::string only_sweep_here() {
  std::vector<std::string> found;
  for (const std::string& name : os::list_folder(".")) {
    if (name.ends_with(kSweepSuffix) && holds_sweep(name)) found.push_back(name);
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
  try {
    const config::DocumentNode document =
        wandb::is_sweep_file(file) ? config::DocumentNode() : read_toml(file);
    if (const config::DocumentNode* written = document.find("name"))
      name = to_text(written->scalar);
  } catch (const InputError&) {
    if (!holds_sweep(default_directory(file, name))) throw;
  }
  return default_directory(file, name);
}

std::string directory_named(const std::string& name) {
  if (os::is_folder(name) && holds_sweep(name)) return name;
  if (std::string longer = name + std::string(kSweepSuffix); holds_sweep(longer)) return longer;
  if (!os::exists(name)) throw InputError("there is no sweep at " + quote(name));
  if (os::is_folder(name)) return name;
  if (name.ends_with(".db") && fs::path(name).filename() != "sweep.db") {
    throw InputError("winnow reads a database only under the name sweep.db, not " + quote(name));
  }
  return fs::path(name).filename() == "sweep.db" ? folder_of(name) : directory_beside(name);
}

}  // namespace

store::SweepPaths locate(const SweepName& name) {
  store::SweepPaths paths{os::absolute(name ? directory_named(*name) : only_sweep_here())};
  if (!holds_sweep(paths.folder)) {
    throw InputError("this sweep has not been run: there is no " + os::shown(paths.database()));
  }
  return paths;
}

}  // namespace winnow::run
