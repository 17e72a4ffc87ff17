#include "project/written_files.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/folder.h"
#include "os/host.h"
#include "project/snapshot.h"
#include "transfer/trial_folder.h"

namespace winnow::project {
namespace {

// A record holds pairs of paths, each ended by a NUL: the one that the trial used, and the one in
// its folder. The second is empty for something that the trial removed.
struct Move {
  std::string used;
  std::string kept;
};

bool is_there(const std::string& path) {
  return os::entry_status(path).has_value();
}

// No link is followed, since a trial may have left one that leads anywhere.
bool has_real_folders(const std::string& base, const std::string& path) {
  for (std::string above = folder_of(path); !above.empty(); above = folder_of(above)) {
    if (is_there(below(base, above)) && !os::is_real_folder(below(base, above))) return false;
  }
  return true;
}

std::string free_name(const std::string& folder, const std::string& used,
                      const std::set<std::string>& planned) {
  std::string wanted;
  for (const std::string_view part : split(used, '/'))
    wanted = below(wanted, part == ".." ? "_parent" : part);
  if (wanted.empty()) wanted = "_folder";
  if (!has_real_folders(folder, wanted)) wanted = replace_all(wanted, "/", "_");
  std::string name = wanted;
  for (int number = 1; is_there(below(folder, name)) || planned.contains(name); ++number)
    name = wanted + "." + std::to_string(number);
  return name;
}

std::vector<Move> read_record(const std::string& path) {
  const std::string record = os::read_file(path).value_or("");
  const std::vector<std::string_view> fields = split(record, '\0');
  std::vector<Move> moves;
  for (std::size_t i = 0; i + 2 < fields.size(); i += 2)
    moves.push_back({std::string(fields[i]), std::string(fields[i + 1])});
  return moves;
}

bool stays_below(std::string_view path) {
  return !path.starts_with('/') && std::ranges::count(split(path, '/'), "..") == 0;
}

// A link such as best.pt must lead to its checkpoint in the trial's folder too.
void make_links_relative(const std::string& path, os::EntryStatus::Type type,
                         const std::string& top) {
  if (type == os::EntryStatus::Type::kFolder) {
    for (const os::FolderEntry& entry : os::read_folder(path))
      make_links_relative(below(path, entry.name), entry.type, top);
  } else if (type == os::EntryStatus::Type::kLink) {
    const std::filesystem::path target = os::read_link(path);
    if (is_within(target.native(), top) && os::remove_file(path))
      std::ignore = os::make_link(path, target.lexically_relative(folder_of(path)));
  }
}

// A file stays in the trial's folder if its place is now behind a link.
bool restore(const Tree& tree, const std::string& path, const std::string& kept,
             const std::string& trial_folder) {
  const std::string from = below(trial_folder, kept);
  const std::string to = tree.path_of(path);
  if (!stays_below(path) || !stays_below(kept) || !has_real_folders(tree.path_of(""), path) ||
      !has_real_folders(trial_folder, kept) || (!kept.empty() && !is_there(from)))
    return false;
  os::remove_tree(to);
  if (kept.empty()) return true;
  os::make_folder(folder_of(to));
  if (!os::move_entry(from, to)) os::throw_errno("cannot put back " + quote(from));
  for (std::string above = folder_of(kept);
       !above.empty() && os::remove_folder(below(trial_folder, above));)
    above = folder_of(above);
  return true;
}

}  // namespace

void collect_files(const Tree& tree, const Changes& changes, const std::string& trial_folder) {
  if (changes.written.empty() && changes.removed.empty()) return;
  os::make_folder(trial_folder);
  std::string record;
  std::vector<std::string> names;
  std::set<std::string> planned;
  for (const std::string& path : changes.written) {
    const std::string used = from_start(tree.layout(), path);
    planned.insert(names.emplace_back(free_name(trial_folder, used, planned)));
    record += used + '\0' + names.back() + '\0';
  }
  for (const std::string& path : changes.removed)
    record += from_start(tree.layout(), path) + '\0' + '\0';
  os::write_file(below(trial_folder, std::string(transfer::kRecordPrefix) + os::unique_token()),
                 record);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string to = below(trial_folder, names[i]);
    const std::string from = tree.path_of(changes.written[i]);
    make_links_relative(from, os::entry_status(from).value_or(os::EntryStatus()).type,
                        tree.path_of(""));
    os::make_folder(folder_of(to));
    if (!os::move_entry(from, to))
      os::throw_errno("cannot move " + quote(names[i]) + " into the trial's folder");
  }
}

std::set<std::string> restore_files(const Tree& tree, const std::string& trial_folder) {
  std::set<std::string> restored;
  std::vector<std::string> records;
  std::vector<Move> moves;
  for (const std::string& name : os::list_folder(trial_folder)) {
    if (!name.starts_with(transfer::kRecordPrefix)) continue;
    std::ranges::move(read_record(records.emplace_back(below(trial_folder, name))),
                      std::back_inserter(moves));
  }
  std::ranges::stable_partition(moves, [](const Move& move) { return move.kept.empty(); });
  for (const auto& [used, kept] : moves) {
    const std::string path = from_top(tree.layout(), used);
    if (restore(tree, path, kept, trial_folder)) restored.insert(path);
  }
  for (const std::string& record : records) os::remove_file(record);
  return restored;
}

void recover_files(const std::string& tree_folder, const std::string& trial_folder) {
  if (!is_there(tree_folder)) return;
  std::optional<SavedSnapshot> saved;
  try {
    saved.emplace(Tree::layout_file(tree_folder));
  } catch (const ShortageError&) {
    throw;
  } catch (const SystemError&) {
    // Nothing says which of its files are the trial's, so all of them are kept.
    os::make_folder(trial_folder);
    const std::string to = below(trial_folder, free_name(trial_folder, "_recovered", {}));
    if (!os::move_entry(tree_folder, to)) os::throw_errno("cannot move " + quote(tree_folder));
    return;
  }
  Tree tree(saved->layout(), tree_folder);
  Changes changes = tree.scan(Tree::Compare::kByContent);
  changes.removed.clear();  // An earlier recovery may have got halfway.
  collect_files(tree, changes, trial_folder);
  if (!tree.rename_to(tree_folder + "-" + os::unique_token()))
    os::throw_errno("cannot move " + quote(tree_folder));
  os::remove_tree(tree.folder());
}

}  // namespace winnow::project
