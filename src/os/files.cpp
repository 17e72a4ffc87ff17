#include "os/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "os/host.h"

namespace winnow::os {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file = open_to_read(path);
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 8192> buffer;
  while (content.size() < limit) {
    const std::size_t wanted = std::min(buffer.size(), limit - content.size());
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), buffer.data(), wanted));
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    content.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return content;
}

Fd open_to_read(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Fd create_file(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
}

Fd open_to_append(const std::string& path) {
  return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
}

void write_file(const std::string& path, std::string_view content, bool executable) {
  const Fd file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, executable ? 0777 : 0666));
  if (!file || !write_all(file.get(), content)) throw_errno("cannot write " + quote(path));
}

bool make_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0777) == 0) return true;
  std::error_code error;
  const bool made = fs::create_directories(path, error);
  if (error) throw SystemError("cannot make the folder " + quote(path) + ": " + error.message());
  return made;
}

std::string move_aside(const std::string& path) {
  for (int number = 1;; ++number) {
    std::string aside = path + "." + std::to_string(number);
    if (exists(aside)) continue;
    if (std::rename(path.c_str(), aside.c_str()) != 0) throw_errno("cannot move " + quote(path));
    return aside;
  }
}

void remove_tree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error != std::errc::permission_denied || !fs::is_directory(fs::symlink_status(path, error)))
    return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (const std::string& name : list_folder(path)) remove_tree(resolve(path, name));
  fs::remove(path, error);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> expand_stars(const std::string& pattern) {
  // The C library's glob would bring its lookup of users into the static binary.
  const std::size_t star = pattern.find('*');
  if (star == std::string::npos || exists(pattern))
    return exists(pattern) ? std::vector{pattern} : std::vector<std::string>();
  const std::string folder = pattern.substr(0, pattern.rfind('/', star) + 1);
  const std::size_t end = std::min(pattern.find('/', star), pattern.size());
  std::string escaped;
  for (const char c : pattern.substr(folder.size(), end - folder.size())) {
    if (c == '\\' || c == '?' || c == '[') escaped += '\\';
    escaped += c;
  }
  std::vector<std::string> paths;
  for (const std::string& name : list_folder(folder)) {
    if (name.find('*') != std::string::npos || ::fnmatch(escaped.c_str(), name.c_str(), 0) != 0)
      continue;
    std::ranges::move(expand_stars(folder + name + pattern.substr(end)), std::back_inserter(paths));
  }
  return paths;
}

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_program(const std::string& path) {
  return ::access(path.c_str(), X_OK) == 0 && !is_folder(path);
}

std::string resolve(const std::string& base, const std::string& path) {
  return fs::path(base) / path;
}

std::string expand_home(const std::string& path) {
  const bool at_home = path == "~" || path.starts_with("~/");
  return at_home ? variable("HOME").value_or("") + path.substr(1) : path;
}

std::string absolute(const std::string& path) {
  std::error_code error;
  const fs::path full = fs::absolute(path.empty() ? "." : path, error);
  if (error) throw InputError("cannot tell where " + quote(path) + " is: " + error.message());
  const fs::path real = fs::weakly_canonical(full, error);
  std::string text = error ? full.lexically_normal() : real;
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

std::string shorten(const std::string& path) {
  std::error_code error;
  const std::string here = fs::current_path(error).string() + "/";
  return !error && path.starts_with(here) ? path.substr(here.size()) : path;
}

std::string shown(const std::string& path) {
  return printable(shorten(path));
}

}  // namespace winnow::os
