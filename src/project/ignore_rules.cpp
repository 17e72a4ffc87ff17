#include "project/ignore_rules.h"

#include <algorithm>

#include "base/text.h"
#include "os/capture.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/layout.h"

namespace winnow::project {
namespace {

constexpr Seconds kTimeForGit = 120;

// A repository at or above the home folder holds settings, and is not the project.
std::string find_repository(const std::string& folder) {
  const std::string home = os::absolute(os::variable("HOME").value_or("/"));
  for (std::string above = folder; !is_within(home, above); above = folder_of(above)) {
    if (os::exists(above + "/.git")) return above;
  }
  return "";
}

bool is_hidden(std::string_view name) {
  return name.starts_with('.') && name != ".python-version" && name != ".project-root";
}

}  // namespace

IgnoreRules::IgnoreRules(const std::string& folder, bool may_look_above) : root_(folder) {
  const std::string repository = find_repository(folder);
  if (repository.empty()) return;
  if (may_look_above) root_ = repository;
  basis_ = list("") ? Basis::kGit : Basis::kUnusableGit;
  const bool is_ignored_itself = root_ == folder ? files_.empty() && folder != repository
                                                 : is_ignored(within(folder, root_), true);
  if (basis_ == Basis::kGit && is_ignored_itself) *this = IgnoreRules(folder);
}

bool IgnoreRules::list(const std::string& folder) {
  // A checkout in a container often belongs to another user. This command runs none of its hooks.
  const os::Captured listed =
      os::capture({"git", "-c", "safe.directory=*", "-c", "core.fsmonitor=false", "ls-files", "-z",
                   "-t", "--cached", "--others", "--exclude-standard"},
                  kTimeForGit, below(root_, folder));
  if (!listed.failure.empty()) {
    problem_ = listed.failure;
    return false;
  }
  const auto known = std::ssize(files_);
  for (const std::string_view line : split(listed.output, '\0')) {
    if (line.size() < 3) continue;
    const std::string& path = files_.emplace_back(below(folder, line.substr(2)));
    // Frameworks write configurations among their outputs, so only a tracked one is code.
    if (!is_program_file(path) && (line[0] == '?' || !is_config_file(path))) continue;
    for (std::string above = folder_of(path); code_folders_.insert(above).second;)
      above = folder_of(above);
  }
  std::sort(files_.begin() + known, files_.end());
  std::inplace_merge(files_.begin(), files_.begin() + known, files_.end());
  return true;
}

void IgnoreRules::add_repository(const std::string& folder) {
  if (basis_ == Basis::kGit && !list(folder)) basis_ = Basis::kUnusableGit;
}

bool IgnoreRules::is_ignored(std::string_view path, bool is_folder) const {
  if (basis_ != Basis::kGit) {
    return std::ranges::any_of(split(path, '/'), is_hidden) ||
           (basis_ == Basis::kUnusableGit && !is_folder && !is_program_file(path));
  }
  if (std::binary_search(files_.begin(), files_.end(), path)) return false;
  const std::string prefix = std::string(path) + "/";
  const auto next = std::ranges::lower_bound(files_, prefix);
  return next == files_.end() || !next->starts_with(prefix);
}

}  // namespace winnow::project
