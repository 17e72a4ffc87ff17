#include "agent/node_lock.h"

#include <algorithm>
#include <csignal>

#include "agent/keeper.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/kernel_text.h"
#include "os/orphans.h"
#include "os/process_info.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

constexpr Seconds kTimeToDie = 2;

// The file names itself, because a copy of it would name processes that belong to the original.
std::string prefix_for(const std::string& path) {
  return os::file_identity(path) + " ";
}

// A trial's processes are left to their keeper, which may have suspended a shell on purpose.
void wake_agent_and_keepers(std::vector<pid_t> processes, pid_t agent) {
  std::erase_if(processes,
                [&](pid_t pid) { return pid != agent && os::name_of(pid) != kKeeperName; });
  os::signal_processes(std::move(processes), SIGCONT);
}

// The file holds its own identity, the tag of its agent's processes, and that agent's exit timeout.
bool take_over(os::FileLock& lock, const std::string& path, Seconds waiting_since) {
  const bool is_free = lock.try_lock(os::FileLock::Mode::kExclusive);
  const std::string prefix = prefix_for(path);
  const std::string record = os::read_trimmed(path);
  if (!record.starts_with(prefix)) return is_free;
  const auto words = split(std::string_view(record).substr(prefix.size()), ' ');
  const Seconds overdue = os::now() - waiting_since - parse_float(words.back()).value_or(kNever);
  const std::vector<pid_t> left = os::tagged_processes(words[0]);
  if (is_free || overdue > 0) {
    os::signal_processes(left, SIGKILL);
  } else {
    wake_agent_and_keepers(left, os::tag_owner(words[0]));
  }
  if (left.empty()) return is_free;
  if (overdue < kTimeToDie || !std::ranges::all_of(left, os::is_dying)) return false;
  // The processes are stuck in the kernel and will never run again, but they keep the old lock.
  os::remove_file(path);
  lock = os::FileLock(path);
  return lock.try_lock(os::FileLock::Mode::kExclusive);
}

}  // namespace

bool clear_earlier_trials(const std::string& lock_path, Seconds waiting_since) {
  if (os::file_size(lock_path).value_or(0) == 0) return true;
  os::FileLock lock(lock_path);
  if (!take_over(lock, lock_path, waiting_since)) return false;
  std::ignore = lock.write("");
  return true;
}

NodeLock::NodeLock(os::Loop& loop, std::string lock_path, Seconds exit_timeout,
                   std::function<void(int)> on_done)
    : path_(std::move(lock_path)),
      exit_timeout_(exit_timeout),
      waiting_since_(os::now()),
      lock_(path_),
      on_done_(std::move(on_done)),
      retry_(loop, [this] { try_acquire(); }) {
  retry_.fire_soon();
}

void NodeLock::mark_clean_exit() {
  if (done_) std::ignore = lock_.write("");
}

void NodeLock::try_acquire() {
  constexpr Seconds kInterval = 0.02;
  if (!take_over(lock_, path_, waiting_since_)) {
    // Each try reads all of /proc, so a long wait asks less often.
    retry_.fire_by(os::now() + std::clamp((os::now() - waiting_since_) / 10, kInterval, 0.5));
    return;
  }
  if (!lock_.write(prefix_for(path_) + os::tag_descendants() + " " + format_float(exit_timeout_))) {
    os::throw_errno("cannot write " + quote(path_));
  }
  ensure(lock_.try_lock(os::FileLock::Mode::kShared), "a lock can be shared by its holder");
  done_ = true;
  on_done_(lock_.fd());
}

std::string name_of_lock(const std::string& path) {
  return os::boot_id() + " " + os::file_identity(path) + " " + path;
}

}  // namespace winnow::agent
