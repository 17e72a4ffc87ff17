#include "agent/link_leases.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/disk.h"
#include "os/file_lease.h"
#include "os/folder.h"
#include "os/host.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

using project::Item;
using Type = os::EntryStatus::Type;

constexpr std::size_t kMostLeases = 32;
constexpr Bytes kLargestCopy = 2 * kGiB;
constexpr Seconds kTimeToStop = 2;
constexpr Seconds kTimeToLeaseAgain = 3;

bool is_as_listed(const Item& link) {
  const auto status = os::followed_status(link.target);
  return status && status->size == link.size && status->modified_ns == link.modified_ns;
}

}  // namespace

std::vector<const Item*> LinkLeases::choose(const project::Layout& layout) {
  std::vector<const Item*> links;
  for (const Item& item : layout.items) {
    if (item.kind == Item::Kind::kGuardedLink && item.size <= kLargestCopy) links.push_back(&item);
  }
  std::ranges::stable_sort(links, std::greater(), &Item::modified_ns);
  std::vector<const Item*> chosen;
  for (const Item* link : links) {
    if (chosen.size() == kMostLeases) break;
    if (os::file_size(link->target) && !os::is_on_network(link->target)) chosen.push_back(link);
  }
  return chosen;
}

LinkLeases::LinkLeases(std::span<const Item* const> links, std::vector<project::Tree> trees,
                       std::span<const Overwrite> overwrites)
    : trees_(std::move(trees)) {
  for (const Item* link : links) {
    const Overwrite averted{project::from_start(trees_[0].layout(), link->path),
                            Overwrite::kAverted};
    const bool was_averted = std::ranges::count(overwrites, averted) > 0;
    if (os::Fd file = was_averted ? os::Fd() : os::take_file_lease(link->target)) {
      leases_.push_back({link, std::move(file)});
    } else if (was_averted || errno == EAGAIN) {
      replace_by_copies(*link);
    }
  }
}

// A stopped process abandons its `open`, and starts it again from the path when it goes on. By then
// the lease is in place again, so a path that does not lead to the copy breaks it a second time.
std::vector<Overwrite> LinkLeases::on_break(const std::vector<pid_t>& processes) {
  const auto broken = std::ranges::partition(
      leases_, [](const Lease& lease) { return !os::is_lease_broken(lease.file); });
  if (broken.empty()) return {};
  std::vector<Overwrite> averted;
  for (const Lease& lease : broken) {
    if (!lease.was_copied) continue;
    averted.push_back(
        {project::from_start(trees_[0].layout(), lease.link->path), Overwrite::kAverted});
  }
  if (!averted.empty() && os::waits_for_a_lease(processes)) return averted;
  os::suspend_processes(processes, kTimeToStop);
  for (Lease& lease : broken) {
    replace_by_copies(*lease.link);
    lease.was_copied = true;
    lease.file.close();
  }
  // A new lease is refused until the other trials have let go too, and while anyone else writes to
  // the file.
  const Seconds end = os::now() + kTimeToLeaseAgain;
  for (Lease& lease : broken) {
    while (!lease.file && is_as_listed(*lease.link) && os::now() < end) {
      lease.file = os::take_file_lease(lease.link->target);
      if (!lease.file) os::sleep_for(0.005);
    }
  }
  std::erase_if(leases_, [](const Lease& lease) { return !lease.file; });
  os::signal_processes(processes, SIGCONT);
  return {};
}

// The guard must still see who has used the link. So a copy gets the link's time of access, and if
// the file has changed already, the link stays.
void LinkLeases::replace_by_copies(const Item& link) const {
  for (const project::Tree& tree : trees_) {
    const std::string path = tree.path_of(link.path);
    const os::EntryStatus status = os::entry_status(path).value_or(os::EntryStatus());
    if (status.type != Type::kLink || !is_as_listed(link)) continue;
    const std::string draft = tree.folder() + "/copy-" + os::unique_token();
    if (!os::copy_file(link.target, draft) || !is_as_listed(link) ||
        !os::set_times(draft, status.accessed_ns, link.modified_ns) ||
        !os::rename_file(draft, path))
      os::remove_file(draft);
  }
}

}  // namespace winnow::agent
