// Reads the CPU time and memory that this process's cgroups (v1 or v2) and its machine allow. A
// limit on any ancestor that can be seen counts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/amount.h"
#include "base/units.h"

namespace winnow::agent {

class CgroupLimits {
 public:
  /// `root` is put before /proc and the cgroup mounts, so that tests can lay out their own.
  explicit CgroupLimits(std::string root = "");

  [[nodiscard]] std::optional<Amount> cpu_quota() const { return cpu_quota_; }
  [[nodiscard]] Bytes memory() const { return memory_; }
  /// Returns how much could be allocated now without swapping or an out-of-memory kill.
  [[nodiscard]] Bytes available_memory() const;

 private:
  struct MemoryGroup {
    Bytes limit;
    std::string usage_file;
    std::string stat_file;
    std::string stat_prefix;
  };

  void read_cpu_limit(const std::string& folder, bool v2);
  void read_memory_limit(const std::string& folder, bool v2, Bytes physical);

  std::string root_;
  std::optional<Amount> cpu_quota_;
  Bytes memory_ = 0;
  std::vector<MemoryGroup> memory_groups_;
};

}  // namespace winnow::agent
