#include "pool/allocation_log.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::pool {
namespace {

// One write covers the renewals of this long.
constexpr Seconds kRenewalWriteInterval = 2;
// The clocks of two machines are taken to differ by no more than this.
constexpr Seconds kMostClockSkew = 300;

// The file may have come with a copy of the directory, so it cannot be allowed to name other
// people's jobs, or to pass just any flag.
bool is_plausible(const Allocation& allocation) {
  if (allocation.is_host()) return true;
  const GroupCommands* commands = kind_of(allocation.type).groups;
  const auto parts = split(allocation.name, '-');
  return commands != nullptr && parts.size() == 2 && parts[0] == "winnow" &&
         std::ranges::all_of(parts[1], is_word_char) &&
         std::ranges::all_of(allocation.cluster, commands->is_cluster_flag);
}

}  // namespace

std::string new_group_name() {
  return "winnow-" + os::unique_token();
}

AllocationLog::AllocationLog(std::string file, std::string directory)
    : file_(std::move(file)), directory_(std::move(directory)) {
  const Value contents = parse_json(os::read_file(file_).value_or("")).value_or(Value());
  origin_ = contents["directory"].or_empty<std::string>();
  const Seconds skew = contents["host"] == os::host_name() ? 0 : kMostClockSkew;
  // Only the original directory can adopt trials, and only it may say how to run ssh.
  const bool is_original =
      skew == 0 && origin_ == directory_ && contents["identity"] == os::file_identity(directory_);
  for (const Value& entry : contents["holdings"].or_empty<List>()) {
    Allocation allocation{
        .type = from_name<EngineType>(to_text(entry["type"])).value_or(EngineType::kLocal),
        .name = to_text(entry["name"]),
        .term = entry["term"].number().value_or(0)};
    for (const Value& flag : entry["cluster"].or_empty<List>())
      allocation.cluster.push_back(to_text(flag));
    if (is_original) {
      allocation.hold = entry["hold"].number().value_or(0);
      allocation.host = entry["host"].or_empty<std::string>();
      for (const Value& arg : entry["ssh_args"].or_empty<List>())
        allocation.ssh_args.push_back(to_text(arg));
    }
    allocation.lease_expires_at =
        std::min(entry["quiet_at"].number().value_or(0) + skew, os::now() + allocation.term);
    if (is_plausible(allocation)) all_.push_back(std::move(allocation));
  }
}

void AllocationLog::add(Allocation allocation) {
  const bool durably = !allocation.is_host();  // A power cut outlasts a lease, but not a queue.
  drop(allocation.name);
  end_hold(allocation.host);
  all_.push_back(std::move(allocation));
  renewed_until_ = os::now() + kRenewalWriteInterval;
  if (!save(durably)) os::throw_errno("cannot write " + quote(file_));
}

void AllocationLog::set_expiry(const std::string& name, Seconds lease_expires_at) {
  for (Allocation& allocation : all_) {
    if (allocation.name == name && allocation.lease_expires_at == kNever)
      allocation.lease_expires_at = lease_expires_at;
  }
}

void AllocationLog::end_hold(const std::string& host) {
  for (Allocation& allocation : all_) {
    if (allocation.host == host) allocation.hold = 0;
  }
}

bool AllocationLog::may_hold_trials() const {
  return std::ranges::any_of(all_, [](const auto& one) { return one.may_hold_trials(os::now()); });
}

void AllocationLog::drop(const std::string& name) {
  std::erase_if(all_, [&](const Allocation& allocation) { return allocation.name == name; });
}

void AllocationLog::renew() {
  if (os::now() < renewed_until_ || all_.empty()) return;
  renewed_until_ = os::now() + kRenewalWriteInterval;
  save();  // If the disk is full, the run is about to end.
}

bool AllocationLog::save(bool durably) {
  const Seconds now = os::now();
  std::erase_if(all_, [&](const Allocation& one) {
    return one.is_host() && one.lease_expires_at + one.hold <= now;
  });
  if (all_.empty()) return os::remove_file(file_) || !os::exists(file_);
  List entries;
  for (const Allocation& allocation : all_) {
    const bool renewed = allocation.lease_expires_at == kNever;
    entries.emplace_back(Table{
        {"type", name_of(allocation.type)},
        {"name", allocation.name},
        {"cluster", Value::list_of(allocation.cluster)},
        {"term", allocation.term},
        {"hold", allocation.hold},
        {"host", allocation.host},
        {"ssh_args", Value::list_of(allocation.ssh_args)},
        {"quiet_at", renewed ? renewed_until_ + allocation.term : allocation.lease_expires_at}});
  }
  const Table contents{{"directory", directory_},
                       {"identity", os::file_identity(directory_)},
                       {"host", os::host_name()},
                       {"holdings", std::move(entries)}};
  const std::string draft = file_ + ".new";
  const os::Fd file = os::create_file(draft);
  return file && os::write_all(file.get(), to_json(contents) + "\n") &&
         (!durably || os::sync_file(file)) && os::rename_file(draft, file_);
}

}  // namespace winnow::pool
