#include "agent/link_leases.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <deque>

#include "os/disk.h"
#include "os/file_lease.h"
#include "os/files.h"
#include "os/folder.h"
#include "os/host.h"
#include "os/process_tree.h"
#include "project/file_kinds.h"
#include "project/write_guard.h"

namespace winnow::agent {
namespace {

using project::Item;
using Type = os::EntryStatus::Type;

constexpr std::size_t kMostLeases = 1024;
constexpr std::size_t kMostInFolders = 64;
constexpr std::size_t kMostSearched = 5'000;
constexpr Bytes kLargestCopy = 2 * kGiB;
constexpr Seconds kTimeToStop = 2;
constexpr Seconds kTimeToLeaseAgain = 3;

bool is_as_listed(const Item& link) {
  const auto status = os::followed_status(link.target);
  return status && status->size == link.size && status->modified_ns == link.modified_ns;
}

struct Dated {
  std::int64_t modified_ns = 0;
  LinkLeases::Protected what;
};

void keep_newest(std::vector<Dated>& files, std::size_t most) {
  std::ranges::stable_sort(files, std::greater(), &Dated::modified_ns);
  files.resize(std::min(files.size(), most));
}

// Each folder is searched from the top down, and has an equal part of what may be searched.
std::vector<Dated> newest_in_folders(const std::vector<const Item*>& links) {
  std::vector<Dated> files;
  for (const Item* link : links) {
    std::size_t left = kMostSearched / links.size();
    for (std::deque folders{link->target}; !folders.empty() && left > 0; folders.pop_front()) {
      for (const os::FolderEntry& entry : os::read_folder(folders.front(), left)) {
        --left;
        std::string path = project::below(folders.front(), entry.name);
        if (entry.type == Type::kFolder && !project::is_generated(entry.name)) {
          folders.push_back(std::move(path));
        } else if (const auto status = os::entry_status(path);
                   status && status->type == Type::kFile) {
          files.push_back({status->modified_ns, {link, std::move(path)}});
        }
      }
    }
  }
  keep_newest(files, kMostInFolders);
  return files;
}

bool can_be_copied(const LinkLeases::Protected& what) {
  return what.file == what.link->target && what.link->size <= kLargestCopy;
}

// A lease is refused while another trial waits to write to the file, which is about to be killed.
os::Fd take_lease(LinkLeases::Protected& what) {
  os::Fd file = os::take_file_lease(what.file);
  if (file || can_be_copied(what) || what.is_busy) return file;
  for (const Seconds end = os::now() + kTimeToStop; !file && errno == EAGAIN && !what.is_busy;) {
    os::sleep_for(0.005);
    what.is_busy = os::now() > end;
    file = os::take_file_lease(what.file);
  }
  return file;
}

}  // namespace

std::vector<LinkLeases::Protected> LinkLeases::choose(const project::Layout& layout) {
  std::vector<Dated> files;
  std::vector<const Item*> folders;
  for (const Item& item : layout.items) {
    if (item.kind != Item::Kind::kGuardedLink || os::is_on_network(item.target)) continue;
    if (os::is_folder(item.target)) {
      folders.push_back(&item);
    } else {
      files.push_back({item.modified_ns, {&item, item.target}});
    }
  }
  std::ranges::move(newest_in_folders(folders), std::back_inserter(files));
  keep_newest(files, std::min(kMostLeases, os::fd_limit() / 4));
  std::vector<Protected> chosen;
  for (Dated& file : files) chosen.push_back(std::move(file.what));
  return chosen;
}

LinkLeases::LinkLeases(std::span<Protected> files, std::vector<project::Tree> trees,
                       std::span<const Overwrite> overwrites, bool is_only_user)
    : trees_(std::move(trees)) {
  for (Protected& what : files) {
    const bool can_copy = can_be_copied(what);
    const bool was_averted =
        can_copy && !overwrites.empty() && std::ranges::count(overwrites, overwrite_of(what)) > 0;
    if (os::Fd file = was_averted ? os::Fd() : take_lease(what)) {
      leases_.push_back({&what, std::move(file), can_copy && is_only_user});
    } else if (can_copy && (was_averted || errno == EAGAIN)) {
      replace_by_copies(*what.link);
    }
  }
}

Overwrite LinkLeases::overwrite_of(const Protected& what) const {
  const Item& link = *what.link;
  const std::string path = project::from_start(trees_[0].layout(), link.path);
  if (what.file == link.target) return {path, Overwrite::kAverted, !can_be_copied(what), true};
  return {path, link.modified_ns, project::is_too_large_to_expand(link.target), true};
}

// A stopped process abandons its `open`, and starts it again from the path when it goes on. By then
// the lease is in place again, so a path that does not lead to the copy breaks it a second time.
std::vector<Overwrite> LinkLeases::on_break(const std::vector<pid_t>& processes) {
  const auto broken = std::ranges::partition(
      leases_, [](const Lease& lease) { return !os::is_lease_broken(lease.file); });
  if (broken.empty()) return {};
  std::vector<Overwrite> averted;
  for (const Lease& lease : broken) {
    if (!lease.may_get_copy) averted.push_back(overwrite_of(*lease.what));
  }
  if (!averted.empty() && os::waits_for_a_lease(processes)) return averted;
  os::suspend_processes(processes, kTimeToStop);
  for (Lease& lease : broken) {
    if (std::exchange(lease.may_get_copy, false)) replace_by_copies(*lease.what->link);
    lease.file.close();
  }
  // A new lease is refused until the other trials have let go too, and while anyone else writes to
  // the file.
  const Seconds end = os::now() + kTimeToLeaseAgain;
  for (Lease& lease : broken) {
    const Protected& what = *lease.what;
    const bool is_in_folder = what.file != what.link->target;
    while (!lease.file && (is_in_folder || is_as_listed(*what.link)) && os::now() < end) {
      lease.file = os::take_file_lease(what.file);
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
