#include "agent/succession.h"

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/host.h"
#include "os/kernel_text.h"
#include "os/lineage.h"

namespace winnow::agent {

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
  // A copy of the file names processes that belong to the original, and may be running well.
  const std::string identity = os::file_identity(path_) + " ";
  const auto has_leftovers = [&] {
    const std::string note = os::read_word(path_);
    return note.starts_with(identity) && os::kill_lineage(note.substr(identity.size()));
  };
  if (!lock_.try_lock(os::FileLock::Mode::kExclusive) || has_leftovers()) {
    again_.ring_by(os::now() + kInterval);
    return;
  }
  if (!lock_.leave_note(identity + os::found_lineage())) {
    os::throw_errno("cannot write " + quote(path_));
  }
  ensure(lock_.try_lock(os::FileLock::Mode::kShared), "a lock can be shared by its holder");
  done_ = true;
  on_done_(lock_.fd());
}

}  // namespace winnow::agent
