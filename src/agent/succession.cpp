#include "agent/succession.h"

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/host.h"
#include "os/kernel_text.h"
#include "os/lineage.h"

namespace winnow::agent {
namespace {

// A copy of the file names processes that belong to the original, and may be running well.
std::string prefix_for(const std::string& path) {
  return os::file_identity(path) + " ";
}

bool take_over(os::FileLock& lock, const std::string& path) {
  if (!lock.try_lock(os::FileLock::Mode::kExclusive)) return false;
  const std::string prefix = prefix_for(path);
  const std::string note = os::read_word(path);
  return !note.starts_with(prefix) || !os::kill_lineage(note.substr(prefix.size()));
}

}  // namespace

bool clear_earlier_trials(const std::string& lock_path) {
  if (os::file_size(lock_path).value_or(0) == 0) return true;
  os::FileLock lock(lock_path);
  if (!take_over(lock, lock_path)) return false;
  std::ignore = lock.leave_note("");
  return true;
}

Succession::Succession(os::Loop& loop, std::string lock_path, std::function<void(int)> on_done)
    : path_(std::move(lock_path)),
      lock_(path_),
      on_done_(std::move(on_done)),
      again_(loop, [this] { attempt(); }) {
  again_.ring_soon();
}

void Succession::leave_clean() {
  if (done_) std::ignore = lock_.leave_note("");
}

void Succession::attempt() {
  constexpr Seconds kInterval = 0.02;
  if (!take_over(lock_, path_)) {
    again_.ring_by(os::now() + kInterval);
    return;
  }
  if (!lock_.leave_note(prefix_for(path_) + os::found_lineage())) {
    os::throw_errno("cannot write " + quote(path_));
  }
  ensure(lock_.try_lock(os::FileLock::Mode::kShared), "a lock can be shared by its holder");
  done_ = true;
  on_done_(lock_.fd());
}

}  // namespace winnow::agent
