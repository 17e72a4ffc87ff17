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
constexpr const char* kJournalSuffix = ".journal";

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

struct Merge {
  std::string staging;
  std::string destination;
  Incoming::Rights rights;
};

// What is new moves in one step, however much it holds.
void move_in(const Merge& merge, const std::string& path) {
  const std::string from = merge.staging + "/" + path;
  const std::string to = merge.destination + "/" + path;
  const bool brings_folder = os::is_real_folder(from);
  const auto there = os::entry_status(to);
  const bool has_folder = there && there->type == os::EntryStatus::Type::kFolder;
  if (brings_folder && has_folder) {
    for (const std::string& name : os::list_folder(from)) move_in(merge, os::resolve(path, name));
    return;
  }
  if (brings_folder != has_folder && there) {
    if (merge.rights == Incoming::Rights::kAdd) {
      throw SystemError(quote(to) + " is in the way: it is a folder on one side only");
    }
    os::remove_tree(to);
  }
  if (os::rename_file(from, to)) return;
  // Another node that shares the destination may have just brought the same folder.
  check(brings_folder && os::is_real_folder(to), path);
  move_in(merge, path);
}

// Doing this again after a crash gives the same result.
void apply(const Merge& merge, const std::vector<std::string>& removals) {
  os::make_folder(merge.destination);
  for (const std::string& name : os::list_folder(merge.staging)) move_in(merge, name);
  // Removals come last, so that an old checkpoint goes only once the new one is there.
  for (const std::string& path : removals) remove_inside(merge.destination, path);
}

}  // namespace

void remove_inside(const std::string& folder, const std::string& path) {
  if (!stays_inside(path)) return;
  for (std::string above = parent_of(path); !above.empty(); above = parent_of(above)) {
    if (!os::is_real_folder(os::resolve(folder, above))) return;
  }
  const std::string full = os::resolve(folder, path);
  if (!os::remove_file(full)) os::remove_folder(full);
}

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
    const bool is_mirror = rights_ == Rights::kMirror;
    if (is_mirror && os::rename_file(staging_, destination_)) return "";
    if (is_mirror) write_journal();
    apply({staging_, destination_, rights_}, removals_);
  } catch (const SystemError& error) {
    problem_ = error.what();
  }
  os::remove_file(staging_ + kJournalSuffix);
  return problem_;
}

// It holds the destination's name and then the removals, each ended by a NUL.
void Incoming::write_journal() const {
  std::string journal = std::filesystem::path(destination_).filename().string() + '\0';
  for (const std::string& path : removals_) journal += path + '\0';
  const std::string draft = staging_ + ".draft";
  os::write_file(draft, journal);
  check(os::rename_file(draft, staging_ + kJournalSuffix), draft);
}

void finish_interrupted(const std::string& parent, const std::string& destinations) {
  for (const std::string& name : os::list_folder(parent)) {
    const std::string staging = os::resolve(parent, name);
    const std::string journal = os::read_file(staging + kJournalSuffix).value_or("");
    const std::vector<std::string_view> fields = split(journal, '\0');
    if (fields.size() < 2 || !std::all_of(fields.begin(), fields.end() - 1, stays_inside)) continue;
    apply({staging, os::resolve(destinations, std::string(fields[0])), Incoming::Rights::kMirror},
          {fields.begin() + 1, fields.end() - 1});
    os::remove_file(staging + kJournalSuffix);
  }
}

}  // namespace winnow::transfer
