#include "agent/cgroup_limits.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"
#include "os/kernel_text.h"

namespace winnow::agent {
namespace {

bool lists(std::string_view comma_separated, std::string_view item) {
  return std::ranges::count(split(comma_separated, ','), item) > 0;
}

// Returns this process's path in the hierarchy of a v1 controller, or in the v2 one for an empty
// name. Lines are "id:controllers:path".
std::optional<std::string_view> own_path(std::string_view cgroups, std::string_view controller) {
  for (const std::string_view line : split(cgroups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && lists(fields[1], controller)) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return std::nullopt;
}

// Returns the folder of this process's cgroup and those of its ancestors, as far up as they are
// mounted. Lines are "id parent device root mount-point ... - type source options".
std::vector<std::string> folders(const std::string& root, std::string_view controller) {
  const std::string cgroups = os::read_trimmed(root + "/proc/self/cgroup");
  const auto path = own_path(cgroups, controller);
  if (!path) return {};
  const std::string mounts = os::read_trimmed(root + "/proc/self/mountinfo");
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 9) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (controller.empty() ? type != "cgroup2"
                           : type != "cgroup" || !lists(fields.back(), controller)) {
      continue;
    }
    // A container may have only its own subtree mounted.
    const std::string top = fields[3] == "/" ? "/" : std::string(fields[3]) + "/";
    const std::string own = std::string(*path) + "/";
    if (!own.starts_with(top)) continue;
    std::vector<std::string> found{root + replace_all(fields[4], "\\040", " ")};
    for (const std::string_view name : split(std::string_view(own).substr(top.size()), '/')) {
      if (!name.empty()) found.push_back(found.back() + "/" + std::string(name));
    }
    return found;
  }
  return {};
}

}  // namespace

CgroupLimits::CgroupLimits(std::string root) : root_(std::move(root)) {
  const Bytes physical =
      os::find_field(os::read_trimmed(root_ + "/proc/meminfo"), "MemTotal:").value_or(0) * kKiB;
  memory_ = physical;
  for (const std::string& folder : folders(root_, "")) {
    read_cpu_limit(folder, true);
    read_memory_limit(folder, true, physical);
  }
  for (const std::string& folder : folders(root_, "cpu")) read_cpu_limit(folder, false);
  for (const std::string& folder : folders(root_, "memory")) {
    read_memory_limit(folder, false, physical);
  }
}

void CgroupLimits::read_cpu_limit(const std::string& folder, bool v2) {
  // Without a limit, the quota is "max" in v2 and -1 in v1.
  const std::string text = v2 ? os::read_trimmed(folder + "/cpu.max")
                              : os::read_trimmed(folder + "/cpu.cfs_quota_us") + " " +
                                    os::read_trimmed(folder + "/cpu.cfs_period_us");
  const auto words = split(text, ' ');
  const std::int64_t quota = parse_integer(words.front()).value_or(0);
  const std::int64_t period = parse_integer(words.back()).value_or(0);
  if (quota <= 0 || period <= 0) return;
  const Amount cpus{quota * Amount::kScale / period};
  cpu_quota_ = std::min(cpu_quota_.value_or(cpus), cpus);
}

void CgroupLimits::read_memory_limit(const std::string& folder, bool v2, Bytes physical) {
  Bytes limit =
      os::read_integer(folder + (v2 ? "/memory.max" : "/memory.limit_in_bytes")).value_or(physical);
  // Above memory.high a group is throttled almost to a halt.
  if (v2) limit = std::min(limit, os::read_integer(folder + "/memory.high").value_or(physical));
  if (limit >= physical) return;
  memory_ = std::min(memory_, limit);
  memory_groups_.push_back({limit, folder + (v2 ? "/memory.current" : "/memory.usage_in_bytes"),
                            folder + "/memory.stat", v2 ? "" : "total_"});
}

Bytes CgroupLimits::available_memory() const {
  const auto kib = os::find_field(os::read_trimmed(root_ + "/proc/meminfo"), "MemAvailable:");
  Bytes available = kib ? *kib * kKiB : memory_;
  for (const MemoryGroup& group : memory_groups_) {
    Bytes used = os::read_integer(group.usage_file).value_or(0);
    // The page cache counts as used, but gives way to whoever needs the room.
    const std::string stat = os::read_trimmed(group.stat_file);
    for (const char* cache : {"inactive_file", "active_file"}) {
      used -= os::find_field(stat, group.stat_prefix + cache).value_or(0);
    }
    available = std::min(available, std::max<Bytes>(group.limit - used, 0));
  }
  return available;
}

}  // namespace winnow::agent
