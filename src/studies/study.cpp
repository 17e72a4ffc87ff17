#include "studies/study.h"

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "studies/json_lines.h"
#include "studies/optuna.h"
#include "studies/ray_folder.h"

namespace winnow::studies {

std::optional<Study> read_study(const std::string& source, const std::string& base_folder,
                                std::span<const Objective> objectives) {
  constexpr std::string_view kUrl = "sqlite:///";
  const std::string written = source.starts_with(kUrl) ? source.substr(kUrl.size()) : source;
  if (written == source && source.find("://") != std::string::npos) {
    throw InputError(
        "only a study in a SQLite or journal file can be read; optuna.copy_study makes one");
  }
  std::string path = os::resolve(base_folder, os::expand_home(written));
  std::optional<std::string> name;
  for (std::size_t colon = path.find(':'); !os::exists(path) && colon != std::string::npos;
       colon = path.find(':', colon + 1)) {
    if (!os::file_size(path.substr(0, colon))) continue;
    name = path.substr(colon + 1);
    path.resize(colon);
  }
  if (os::is_folder(path)) return read_ray_folder(path, objectives);
  // Opening one of our own databases outside SQLite could drop its locks.
  if (!os::file_size(path) ||
      (path.ends_with("/sweep.db") && os::exists(path.substr(0, path.rfind('/')) + "/winnow.log")))
    return std::nullopt;
  const std::string start = os::read_file(path, 200).value_or("");
  try {
    if (start.starts_with("SQLite format 3")) return read_optuna_database(path, name);
    if (start.find("\"op_code\"") == std::string::npos) return std::nullopt;
    return read_optuna_journal(bytes_of_file(path), name);
  } catch (const InputError& error) {
    throw InputError(os::shown(path) + ": " + error.what());
  }
}

}  // namespace winnow::studies
