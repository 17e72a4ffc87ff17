#include "store/sweep_lock.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/digest.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "model/status.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/orphans.h"

namespace winnow::store {
namespace {

constexpr Seconds kBeat = 0.5;
constexpr Seconds kShortWatch = 3;
constexpr Seconds kLongWatch = 10;  // before taking over from a driver that beat a moment ago
constexpr Seconds kCheckInterval = 0.01;
constexpr Seconds kRecent = 60;

bool needs_safe_mode(const SweepPaths& paths) {
  const auto forced = os::variable("WINNOW_NETWORK_FS");
  return forced == "1" || (forced != "0" && os::is_on_network(paths.folder));
}

// The file is a digest, JSON and padding. It is rewritten in place, so a reader may get half of
// each version. Null if there is no file, or it makes no sense for a while.
// Of a long one, the nodes are read only if they are wanted; the start changes little.
Value read_note(const SweepPaths& paths, bool with_nodes = false) {
  constexpr std::size_t kStart = 32 * kKiB;
  constexpr int kMostTries = 20;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const auto text = os::read_file(paths.owner_file(), with_nodes ? SIZE_MAX : kStart);
    if (!text) break;
    const auto lines = split(*text, '\n');
    if (!with_nodes && text->size() == kStart && lines.size() == 2) {
      const std::string start(lines[1].substr(0, lines[1].find(kAfterGist)));
      const auto note = parse_json(start + "}}");
      return note ? *note : read_note(paths, true);
    }
    if (lines.size() > 1 && Digest::of(lines[1]).hex() == lines[0]) {
      return parse_json(lines[1]).value_or(Value());
    }
    os::sleep_for(0.002);
  }
  return {};
}

bool is_from_here(const Value& note) {
  return note["host"] == os::host_name() && note["boot"] == os::boot_id();
}

DriverInfo presence_of(const Value& note, bool elsewhere) {
  return {.host = note["host"].or_empty<std::string>(),
          .pid = note["pid"].or_empty<std::int64_t>(),
          .safe_mode = note["safe_mode"] == true,
          .elsewhere = elsewhere,
          .gist = note["status"]["gist"]};
}

bool is_dying_here(const Value& note) {
  return is_from_here(note) &&
         os::is_dying(static_cast<pid_t>(note["pid"].or_empty<std::int64_t>()));
}

// For when no lock is seen. Watches the owner file for a heartbeat.
std::optional<DriverInfo> watch(const SweepPaths& paths, Seconds patience) {
  const Value first = read_note(paths);
  const bool may_beat = first.is_null() ? needs_safe_mode(paths) : first["safe_mode"] == true;
  if (!may_beat || is_dying_here(first)) return std::nullopt;
  if (os::now() - first["beat"].number().value_or(os::now()) > kRecent)
    patience = std::min(patience, kShortWatch);
  for (const Seconds end = os::now() + patience;
       os::now() < end && os::exists(paths.owner_file());) {
    os::sleep_for(kBeat / 10);
    const Value note = read_note(paths);
    if (!note.is_null() && note != first) return presence_of(note, true);
  }
  return std::nullopt;
}

// A killed driver holds its lock until its last thread has left the kernel.
bool is_locked(const SweepPaths& paths) {
  for (const Seconds end = os::now() + kShortWatch; os::FileLock::is_held(paths.driver_lock());) {
    if (os::now() > end || !is_dying_here(read_note(paths))) return true;
    os::sleep_for(0.002);
  }
  return false;
}

DriverInfo lock_holder(const SweepPaths& paths) {
  Value note = read_note(paths);
  // It writes the file right after it takes the lock.
  for (int tries = 0; note.is_null() && tries < 20; ++tries) {
    os::sleep_for(0.005);
    note = read_note(paths);
  }
  return presence_of(note, !note.is_null() && note["boot"] != os::boot_id());
}

[[noreturn]] void refuse(const SweepPaths& paths, const DriverInfo& other) {
  const std::string folder = os::shown(paths.folder);
  throw BusyError(fmt::format("{} is in use by another driver, {}; to end that: winnow stop {}",
                              folder, other.text(), shell_quote(folder)));
}

}  // namespace

std::string DriverInfo::text() const {
  return pid == 0 ? "just starting or ending"
                  : fmt::format("process {} on {}", pid, printable(host));
}

std::optional<DriverInfo> find_driver(const SweepPaths& paths) {
  if (is_locked(paths)) return lock_holder(paths);
  return watch(paths, kShortWatch);
}

Value read_status(const SweepPaths& paths) {
  return read_note(paths, true)["status"];
}

SweepLock::SweepLock(SweepPaths paths, Seconds deadline) : paths_(std::move(paths)) {
  try {
    acquire(deadline);
  } catch (const SystemError& error) {
    throw StoreError(error.what());
  }
  if (safe_mode_) heartbeat_.emplace(kBeat, [this] { return beat(); }).request();
}

void SweepLock::acquire(Seconds deadline) {
  os::make_folder(paths_.folder);
  safe_mode_ = needs_safe_mode(paths_);
  if (is_locked(paths_) ||
      !file_lock_.emplace(paths_.driver_lock()).try_lock(os::FileLock::Mode::kExclusive)) {
    refuse(paths_, lock_holder(paths_));
  }
  // Those that come from now on are meant for us.
  const std::vector<std::string> stale = os::list_folder(paths_.requests());
  if (os::exists(paths_.owner_file())) {
    if (const auto other = watch(paths_, std::min(kLongWatch, deadline - os::now()))) {
      refuse(paths_, *other);
    }
    if (os::now() >= deadline)
      throw Error(kExitPaused, "the time limit came before a trial could start");
    os::remove_file(paths_.owner_file());
  }
  for (const std::string& name : stale) os::remove_file(paths_.requests() + "/" + name);
  os::make_folder(paths_.requests());
  identity_ = {{"host", os::host_name()},
               {"boot", os::boot_id()},
               {"pid", os::process_id()},
               {"since", os::now()},
               {"safe_mode", safe_mode_}};
  file_ = os::create_new_file(paths_.owner_file());
  if (!file_ && errno == EEXIST) refuse(paths_, lock_holder(paths_));
  if (!file_ || !write_note()) os::throw_errno("cannot write " + quote(paths_.owner_file()));
  file_identity_ = os::file_identity(paths_.owner_file());
}

SweepLock::~SweepLock() {
  heartbeat_.reset();
  if (replaced_ || (!safe_mode_ && os::file_identity(paths_.owner_file()) != file_identity_))
    return;
  file_.close();
  os::remove_file(paths_.owner_file());
  os::remove_folder(paths_.requests());
}

void SweepLock::publish(std::string status) {
  {
    const std::scoped_lock lock(mutex_);
    status_ = std::move(status);
  }
  if (!safe_mode_) write_note();  // if the disk is full, the next commit says so
}

void SweepLock::check() const {
  if (replaced_) {
    throw StoreError("a driver on another host took over this sweep while this one was cut off");
  }
  if (safe_mode_ || os::now() - checked_at_ < kCheckInterval) return;
  if (os::file_identity(paths_.owner_file()) != file_identity_) {
    throw StoreError(os::shown(paths_.folder) + " was moved or deleted during the run");
  }
  checked_at_ = os::now();
}

std::string SweepLock::move_aside() {
  heartbeat_.reset();
  paths_.folder = os::move_aside(paths_.folder);
  return paths_.folder;
}

bool SweepLock::write_note() {
  Table note = identity_;
  note.emplace_back("beat", os::now());
  std::string json = to_json(note);
  json.pop_back();
  {
    const std::scoped_lock lock(mutex_);
    json.append(R"(, "status": )").append(status_).append("}");
  }
  std::string text = Digest::of(json).hex() + "\n" + json + "\n";
  // Other hosts may cache the file's size, so that seldom changes.
  size_ = std::max(size_, std::bit_ceil(text.size()));
  if (safe_mode_) text.resize(size_, ' ');
  return os::overwrite(file_, text) && (!safe_mode_ || os::sync_file(file_));
}

bool SweepLock::beat() {
  const Value note = read_note(paths_);
  const bool gone = note.is_null() && !os::exists(paths_.owner_file()) && errno == ENOENT;
  replaced_ = gone || (!note.is_null() && note["since"] != Value(identity_)["since"]);
  if (!replaced_) write_note();
  return !replaced_;
}

}  // namespace winnow::store
