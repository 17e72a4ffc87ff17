#include "store/sweep_lock.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/digest.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"
#include "os/orphans.h"

namespace winnow::store {
namespace {

constexpr Seconds kHeartbeatInterval = 0.5;
constexpr Seconds kShortWatch = 3;
constexpr Seconds kLongWatch = 10;  // A driver that was alive a moment ago is watched this long.
constexpr Seconds kCheckInterval = 0.01;
constexpr Seconds kRecent = 60;

bool needs_safe_mode(const SweepPaths& paths) {
  const auto forced = os::variable("WINNOW_NETWORK_FS");
  return forced == "1" || (forced != "0" && os::is_on_network(paths.folder));
}

// The owner file has a digest and a line of JSON about the driver, then a digest and the lines of
// its status, then padding. It is rewritten in place, so a reader may get half of each version.
std::string with_digest(const std::string& text) {
  return Digest::of(text).hex() + "\n" + text + "\n";
}

// Returns an empty text if there is no file, or that part of it makes no sense for a while.
std::string read_part(const SweepPaths& paths, bool is_status) {
  constexpr std::size_t kLongestHeader = 64 * kKiB;
  constexpr int kMostTries = 20;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const auto text = os::read_file(paths.owner_file(), is_status ? SIZE_MAX : kLongestHeader);
    if (!text) break;
    const std::vector<std::string_view> lines = split(*text, '\n');
    const std::size_t first = is_status ? 3 : 1;
    if (lines.size() > first + 1) {
      // The last line is padding.
      const std::string_view last = lines[is_status ? lines.size() - 2 : first];
      std::string part(lines[first].begin(), last.end());
      if (Digest::of(part).hex() == lines[first - 1]) return part;
    }
    os::sleep_for(0.002);
  }
  return "";
}

Value read_header(const SweepPaths& paths) {
  return parse_json(read_part(paths, false)).value_or(Value());
}

bool is_from_here(const Value& header) {
  return header["host"] == os::host_name() && header["boot"] == os::boot_id();
}

DriverInfo driver_of(const Value& header, bool elsewhere) {
  return {.host = header["host"].or_empty<std::string>(),
          .pid = header["pid"].or_empty<std::int64_t>(),
          .safe_mode = header["safe_mode"] == true,
          .elsewhere = elsewhere,
          .summary = header["summary"].is_null()
                         ? std::nullopt
                         : std::optional(StatusSummary::from(header["summary"]))};
}

bool is_dying_here(const Value& header) {
  return is_from_here(header) &&
         os::is_dying(static_cast<pid_t>(header["pid"].or_empty<std::int64_t>()));
}

// Watches the owner file for a heartbeat, when no lock is seen.
std::optional<DriverInfo> watch(const SweepPaths& paths, Seconds timeout) {
  const Value first = read_header(paths);
  const bool may_beat = first.is_null() ? needs_safe_mode(paths) : first["safe_mode"] == true;
  if (!may_beat || is_dying_here(first)) return std::nullopt;
  if (os::now() - first["beat"].number().value_or(os::now()) > kRecent)
    timeout = std::min(timeout, kShortWatch);
  for (const Seconds end = os::now() + timeout;
       os::now() < end && os::exists(paths.owner_file());) {
    os::sleep_for(kHeartbeatInterval / 10);
    const Value header = read_header(paths);
    if (!header.is_null() && header != first) return driver_of(header, true);
  }
  return std::nullopt;
}

// A killed driver holds its lock until its last thread has left the kernel.
bool is_locked(const SweepPaths& paths) {
  for (const Seconds end = os::now() + kShortWatch; os::FileLock::is_held(paths.driver_lock());) {
    if (os::now() > end || !is_dying_here(read_header(paths))) return true;
    os::sleep_for(0.002);
  }
  return false;
}

DriverInfo lock_holder(const SweepPaths& paths) {
  Value header = read_header(paths);
  // It writes the file right after it takes the lock.
  for (int tries = 0; header.is_null() && tries < 20; ++tries) {
    os::sleep_for(0.005);
    header = read_header(paths);
  }
  return driver_of(header, !header.is_null() && header["boot"] != os::boot_id());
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
  const std::string lines = read_part(paths, true);
  Value waiting;
  List nodes;
  for (const std::string_view line : split(lines, '\n')) {
    auto value = parse_json(line);
    if (value) (waiting.is_null() ? waiting : nodes.emplace_back()) = std::move(*value);
  }
  return Table{{"waiting", std::move(waiting)}, {"nodes", std::move(nodes)}};
}

SweepLock::SweepLock(SweepPaths paths, Seconds deadline) : paths_(std::move(paths)) {
  try {
    acquire(deadline);
  } catch (const SystemError& error) {
    throw StoreError(error.what());
  }
  if (safe_mode_) heartbeat_.emplace(kHeartbeatInterval, [this] { return beat(); }).request();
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
  // A request can change what runs, so no one may leave one who may not write the directory.
  os::remove_folder(paths_.requests());
  const auto directory = os::followed_status(paths_.folder).value_or(os::EntryStatus());
  if (!os::make_new_folder(paths_.requests(), directory.permissions))
    os::make_folder(paths_.requests());
  identity_ = {{"host", os::host_name()},
               {"boot", os::boot_id()},
               {"pid", os::process_id()},
               {"since", os::now()},
               {"safe_mode", safe_mode_}};
  file_ = os::create_new_file(paths_.owner_file());
  if (!file_ && errno == EEXIST) refuse(paths_, lock_holder(paths_));
  if (!file_ || !write_file()) os::throw_errno("cannot write " + quote(paths_.owner_file()));
  file_identity_ = os::file_identity(paths_.owner_file());
}

SweepLock::~SweepLock() {
  heartbeat_.reset();
  if (safe_mode_ ? was_replaced() : os::file_identity(paths_.owner_file()) != file_identity_)
    return;
  file_.close();
  os::remove_file(paths_.owner_file());
  os::remove_folder(paths_.requests());
}

void SweepLock::publish(const StatusSummary& summary, std::string_view lines) {
  {
    const std::scoped_lock lock(mutex_);
    summary_ = summary.json();
    lines_ = lines;
  }
  if (!safe_mode_) write_file();  // If the disk is full, the next commit says so.
}

void SweepLock::check() const {
  // A driver that has just woken may get here before its heartbeat has looked.
  const bool is_in_doubt = safe_mode_ && os::now() - beaten_at_ > kShortWatch / 2;
  if (replaced_ || (is_in_doubt && was_replaced())) {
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

bool SweepLock::write_file() {
  Table header = identity_;
  header.emplace_back("beat", os::now());
  std::string text;
  {
    const std::scoped_lock lock(mutex_);
    header.emplace_back("summary", summary_);
    text = with_digest(to_json(header)) + with_digest(lines_);
  }
  // Other hosts may cache the file's size, so that seldom changes.
  size_ = std::max(size_, std::bit_ceil(text.size()));
  if (safe_mode_) text.resize(size_, ' ');
  return os::overwrite(file_, text) && (!safe_mode_ || os::sync_file(file_));
}

bool SweepLock::was_replaced() const {
  const Value header = read_header(paths_);
  const bool gone = header.is_null() && !os::exists(paths_.owner_file()) && errno == ENOENT;
  return gone || (!header.is_null() && header["since"] != Value(identity_)["since"]);
}

bool SweepLock::beat() {
  const Seconds now = os::now();
  replaced_ = was_replaced();
  if (!replaced_ && write_file()) beaten_at_ = now;
  return !replaced_;
}

}  // namespace winnow::store
