#include "transfer/incoming.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"

namespace winnow::transfer {
namespace {

using Kind = protocol::Entry::Kind;

constexpr std::size_t kLongestPath = 4096;

bool stays_inside(std::string_view path) {
  const auto is_odd = [](std::string_view part) {
    return part.empty() || part == "." || part == "..";
  };
  return path.size() < kLongestPath && path.find('\0') == std::string_view::npos &&
         std::ranges::none_of(split(path, '/'), is_odd);
}

std::string parent_of(const std::string& path) {
  return std::filesystem::path(path).parent_path();
}

void check(bool written, const std::string& path) {
  if (!written) os::throw_errno("cannot write " + quote(path));
}

}  // namespace

Incoming::Incoming(std::string staging, std::string destination, Rights rights)
    : staging_(std::move(staging)), destination_(std::move(destination)), rights_(rights) {}

Incoming::~Incoming() {
  if (!folders_.empty()) os::remove_tree(staging_);
}

void Incoming::take(const protocol::Piece& piece) {
  if (!problem_.empty()) return;
  try {
    if (piece.entry) begin(*piece.entry);
    if (piece.bytes.empty()) return;
    if (!file_) throw SystemError("it sent content without a file");
    check(os::write_at(file_, written_, piece.bytes), entry_.path);
    written_ += std::ssize(piece.bytes);
  } catch (const SystemError& error) {
    problem_ = error.what();
  }
}

void Incoming::begin(const protocol::Entry& entry) {
  close_file();
  if (folders_.empty()) {
    os::make_folder(staging_);
    folders_.emplace();
  }
  const bool is_removal = entry.kind == Kind::kRemoved && rights_ == Rights::kMirror;
  if (!stays_inside(entry.path) || !(is_removal || folders_.contains(parent_of(entry.path)))) {
    throw SystemError(quote(entry.path) + " does not lie in the folder");
  }
  const std::string path = staging_ + "/" + entry.path;
  if (is_removal) {
    removals_.push_back(entry.path);
  } else if (entry.kind == Kind::kFolder) {
    check(os::make_new_folder(path, entry.permissions), entry.path);
    folders_.insert(entry.path);
  } else if (entry.kind == Kind::kLink) {
    check(os::make_link(path, entry.target), entry.path);
  } else if (entry.kind == Kind::kFile) {
    entry_ = entry;
    written_ = 0;
    file_ = os::create_new_file(path);
    check(static_cast<bool>(file_), entry.path);
  }
}

void Incoming::close_file() {
  if (!file_) return;
  if (written_ != entry_.size) throw SystemError(quote(entry_.path) + " changed as it was copied");
  // Some file systems keep neither permissions nor times.
  std::ignore = os::set_mode_and_time(file_, entry_.permissions, entry_.modified_ns);
  file_.close();
}

std::string Incoming::finish(const protocol::Sent& sent) {
  if (!sent.problem.empty()) removals_.clear();
  if (!problem_.empty() || folders_.empty()) return problem_;
  try {
    close_file();
    os::make_folder(destination_);
    for (const std::string& name : os::list_folder(staging_)) merge(name);
    // Removals come last, so that an old checkpoint goes only once the new one is there.
    for (const std::string& path : removals_) remove(path);
  } catch (const SystemError& error) {
    problem_ = error.what();
  }
  return problem_;
}

// A folder in which another node has put something stays.
void Incoming::remove(const std::string& path) const {
  for (std::string above = parent_of(path); !above.empty(); above = parent_of(above)) {
    if (!os::is_real_folder(destination_ + "/" + above)) return;
  }
  const std::string full = destination_ + "/" + path;
  if (!os::remove_file(full)) os::remove_folder(full);
}

// What is new moves in one step, however much it holds.
void Incoming::merge(const std::string& path) const {
  const std::string from = staging_ + "/" + path;
  const std::string to = destination_ + "/" + path;
  const bool brings_folder = folders_.contains(path);
  const auto there = os::entry_status(to);
  const bool has_folder = there && there->type == os::EntryStatus::Type::kFolder;
  if (brings_folder && has_folder) {
    for (const std::string& name : os::list_folder(from)) merge(os::resolve(path, name));
    return;
  }
  if (brings_folder != has_folder && there) {
    if (rights_ == Rights::kAdd) {
      throw SystemError(quote(to) + " is in the way: it is a folder on one side only");
    }
    os::remove_tree(to);
  }
  if (os::rename_file(from, to)) return;
  // Another node that shares the destination may have just brought the same folder.
  check(brings_folder && os::is_real_folder(to), path);
  merge(path);
}

}  // namespace winnow::transfer
