#include "project/file_kinds.h"

#include <deque>
#include <filesystem>

#include "base/digest.h"
#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/folder.h"
#include "project/work_folder.h"

namespace winnow::project {
namespace {

std::string_view suffix_of(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string_view::npos && path[dot] == '.' ? path.substr(dot + 1) : "";
}

std::int64_t count_entries_in(const std::string& folder) {
  constexpr std::int64_t kMostCounted = 1'000'000;
  std::int64_t count = 0;
  os::for_each_entry(folder, [&](const os::FolderEntry&) { return ++count < kMostCounted; });
  return count;
}

}  // namespace

bool is_program_file(std::string_view path) {
  return is_among(suffix_of(path),
                  {"py",  "pyx", "pxd", "sh", "bash", "zsh", "r",    "jl",    "js",   "ts",
                   "lua", "pl",  "rb",  "m",  "c",    "cc",  "cpp",  "h",     "hpp",  "cu",
                   "cuh", "rs",  "go",  "mk", "stan", "sql", "java", "scala", "ipynb"});
}

bool is_config_file(std::string_view path) {
  return is_among(suffix_of(path), {"yaml", "yml", "toml", "cfg", "ini", "gin", "jsonnet", "conf"});
}

bool is_generated(std::string_view name) {
  return name == kBytecodeFolder || name.starts_with(kTreesPrefix);
}

bool is_always_shared(std::string_view name) {
  return name == ".git" || name == ".hg" || name == ".env" || name.starts_with(".env.") ||
         name == ".envrc" || name == ".netrc" || name == ".ssh" || name == ".pixi" ||
         name == "node_modules";
}

// A sweep directory is "NAME.winnow", one that --fresh moved aside, or one that --dir made.
bool is_sweep_directory(const std::string& path) {
  if (os::exists(path + "/sweep.db") && os::exists(path + "/winnow.log")) return true;
  const std::filesystem::path name = path;
  const std::string ending = name.extension();
  return ending == ".winnow" || (!ending.empty() && parse_integer(ending.substr(1)) &&
                                 name.stem().extension() == ".winnow");
}

bool is_shared_folder(const std::string& path) {
  return os::exists(path + "/pyvenv.cfg") || os::exists(path + "/conda-meta") ||
         is_sweep_directory(path);
}

std::string digest_of(std::string_view content) {
  return Digest::of(content).hex();
}

std::string digest_of_file(const std::string& path) {
  constexpr Bytes kSamples = 64;
  constexpr Bytes kSample = 4 * kKiB;
  const auto size = os::file_size(path);
  const os::Fd file = size ? os::open_to_read(path) : os::Fd();
  if (!size || !file) return "";
  if (*size <= kLargestCode) return digest_of(os::read_at(file, 0, *size));
  std::string samples = std::to_string(*size);
  for (Bytes i = 0; i <= kSamples; ++i)
    samples += os::read_at(file, (*size - kSample) * i / kSamples, kSample);
  return digest_of(samples);
}

std::string digest_of_path(const std::string& path) {
  constexpr std::size_t kMostNames = 50'000;
  constexpr std::size_t kMostSizes = 2'000;
  if (!os::is_folder(path)) return digest_of_file(path);
  std::string listing;
  std::size_t names = 0;
  std::size_t sizes = 0;
  for (std::deque<std::string> folders{""}; !folders.empty(); folders.pop_front()) {
    const std::string folder = os::resolve(path, folders.front());
    const std::vector<os::FolderEntry> entries = os::read_folder(folder, kMostNames - names + 1);
    // Which entries a partial listing has is up to the file system, so they are only counted.
    if (names + entries.size() > kMostNames) {
      listing += std::to_string(count_entries_in(folder));
      break;
    }
    for (const os::FolderEntry& entry : entries) {
      if (is_generated(entry.name)) continue;
      ++names;
      const std::string name = std::filesystem::path(folders.front()) / entry.name;
      listing.append(name).push_back('\0');
      if (entry.type == os::EntryStatus::Type::kFolder) {
        folders.push_back(name);
      } else if (++sizes <= kMostSizes) {
        listing += std::to_string(os::file_size(os::resolve(path, name)).value_or(0)) + '\0';
      }
    }
  }
  return digest_of(listing);
}

}  // namespace winnow::project
