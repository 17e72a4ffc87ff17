#include "project/survey.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "os/files.h"
#include "os/folder.h"
#include "project/file_kinds.h"
#include "project/layout.h"

namespace winnow::project {
namespace {

using Type = os::EntryStatus::Type;

// A folder with more entries of its own is data, even if a script lies among them.
constexpr std::int64_t kMostBesideCode = 10'000;
// Outside git, code is looked for among this many entries of a folder that shows none.
constexpr std::int64_t kMostSearched = 8'000;
constexpr std::int64_t kMostVisited = 400'000;

class Surveyor {
 public:
  Surveyor(IgnoreRules& rules, const SurveyPaths& paths) : rules_(rules), paths_(paths) {}

  void visit(const std::string& path, Found& folder) {
    const std::string real = below(rules_.root(), path);
    const bool is_needed = leads_to_a_stated_path(real);
    const bool may_have_code = !folder.is_ignored && !folder.is_outside;
    const std::int64_t most =
        is_needed ? kMostItems : (may_have_code ? kMostBesideCode : kMostInSmallFolder);
    std::vector<os::FolderEntry> entries =
        os::read_folder(real, static_cast<std::size_t>(most) + 1);
    folder.entries = std::ssize(entries);
    visited_ += folder.entries;
    if (visited_ > kMostVisited || (is_needed && folder.entries > most)) refuse();
    if (folder.entries > most) return;
    if (!path.empty() && may_have_code &&
        std::ranges::binary_search(entries, ".git", {}, &os::FolderEntry::name))
      rules_.add_repository(path);
    for (os::FolderEntry& entry : entries) add_child(path, std::move(entry), folder);
    folder.has_code = folder.has_code || is_needed || (may_have_code && rules_.has_code(path));
    visit_folders(path, folder);
    if (folder.has_code) beside_code_ += std::ssize(folder.children);
    if (beside_code_ > kMostItems) refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw TooLarge("over " + format_count(kMostItems) + " files and folders among its code");
  }

  [[nodiscard]] bool leads_to_a_stated_path(const std::string& real) const {
    const auto is_below = [&](const std::string& other) { return is_within(other, real); };
    return is_below(paths_.start) || std::ranges::any_of(paths_.shared, is_below);
  }

  void add_child(const std::string& path, os::FolderEntry entry, Found& folder) {
    const std::string child_path = below(path, entry.name);
    const std::string real = below(rules_.root(), child_path);
    if (is_generated(entry.name) || paths_.omitted.contains(real)) return;
    Found& child = folder.children.emplace_back(Found{std::move(entry.name), entry.type});
    child.is_outside = folder.is_outside;
    child.is_ignored = folder.is_ignored || folder.is_outside ||
                       rules_.is_ignored(child_path, entry.type == Type::kFolder);
    child.is_shared = is_always_shared(child.name) || paths_.shared.contains(real);
    if (child.type == Type::kLink && !child.is_shared) follow(real, child);
    child.is_shared = child.is_shared || child.type == Type::kOther;
    if (child.type == Type::kFile && !child.is_ignored && is_program_file(child.name))
      folder.has_code = true;
  }

  // Only one link on a path is followed to a folder, as more could form a loop.
  void follow(const std::string& real, Found& child) const {
    const std::string written = os::read_link(real);
    const std::filesystem::path from = folder_of(real);
    const std::string end = os::absolute(from / written);
    const auto status = os::followed_status(real);
    if (!child.is_outside && is_within(end, rules_.root()) && !is_omitted(end)) {
      child.link = std::filesystem::path(end).lexically_relative(from);
    } else if (!status || (status->type == Type::kFolder &&
                           (child.is_outside || is_within(rules_.root(), end)))) {
      child.is_shared = true;
    } else {
      child.type = status->type;
      child.is_outside = status->type == Type::kFolder;
    }
  }

  [[nodiscard]] bool is_omitted(const std::string& real) const {
    return std::ranges::any_of(paths_.omitted, [&](auto& one) { return is_within(real, one); });
  }

  void visit_folders(const std::string& path, Found& folder) {
    const bool searches = !folder.is_ignored && !folder.is_outside &&
                          rules_.basis() != IgnoreRules::Basis::kGit && visited_ < kMostVisited / 2;
    for (Found& child : folder.children) {
      if (child.type != Type::kFolder || child.is_shared) continue;
      if (!folder.has_code && folder.entries > (searches ? kMostSearched : kMostInSmallFolder))
        return;
      const std::string child_path = below(path, child.name);
      const std::string real = below(rules_.root(), child_path);
      child.is_shared =
          !is_within(paths_.start, real) && (paths_.shares_folders || is_shared_folder(real));
      if (child.is_shared) continue;
      visit(child_path, child);
      folder.has_code = folder.has_code || child.has_code;
      folder.entries += std::min(child.entries, kMostInSmallFolder + 1);
    }
  }

  IgnoreRules& rules_;
  const SurveyPaths& paths_;
  std::int64_t visited_ = 0;
  std::int64_t beside_code_ = 0;
};

}  // namespace

std::string explain(const TooLarge& error, const std::string& folder) {
  return "each trial gets a private copy of " + printable(folder) + ", but that has " +
         error.what() +
         ". Run the sweep from the project's own folder, or name large folders in shared = "
         "[\"...\"], or set workdir = \".\" to run all trials in this one";
}

Found survey(IgnoreRules& rules, const SurveyPaths& paths) {
  Found root;
  Surveyor(rules, paths).visit("", root);
  return root;
}

}  // namespace winnow::project
