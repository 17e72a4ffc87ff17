#include "os/folder.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>

#include "os/disk.h"
#include "os/files.h"

namespace winnow::os {
namespace {

namespace fs = std::filesystem;
using Type = EntryStatus::Type;

Type type_of(const std::string& folder, const dirent& entry) {
  switch (entry.d_type) {
    case DT_REG: return Type::kFile;
    case DT_DIR: return Type::kFolder;
    case DT_LNK: return Type::kLink;
    case DT_UNKNOWN: return entry_status(folder + "/" + entry.d_name).value_or(EntryStatus()).type;
    default: return Type::kOther;
  }
}

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

}  // namespace

void for_each_entry(const std::string& folder, const std::function<bool(FolderEntry)>& visit) {
  const std::unique_ptr<DIR, CloseFolder> stream(::opendir(folder.c_str()));
  if (!stream) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && !visit({std::string(name), type_of(folder, *entry)})) return;
  }
}

std::vector<FolderEntry> read_folder(const std::string& folder, std::size_t most) {
  std::vector<FolderEntry> entries;
  for_each_entry(folder, [&](FolderEntry entry) {
    entries.push_back(std::move(entry));
    return entries.size() < most;
  });
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

bool move_entry(const std::string& from, const std::string& to) {
  if (rename_file(from, to)) return true;
  std::error_code error;
  // Moving a folder takes leave to write to it, and to the one that holds it.
  if (errno == EACCES) {
    for (const std::string& folder : {fs::path(from).parent_path().string(), from}) {
      if (is_real_folder(folder))
        fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, error);
    }
    if (rename_file(from, to)) return true;
  }
  if (errno != EXDEV) return false;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  remove_tree(error ? to : from);
  errno = error.value();
  return !error;
}

bool copy_file(const std::string& from, const std::string& to) {
  std::error_code error;
  const auto time = fs::last_write_time(from, error);
  if (!error) fs::copy_file(from, to, error);
  if (!error) fs::last_write_time(to, time, error);
  errno = error.value();
  return !error;
}

}  // namespace winnow::os
