// What a run has out on other machines, kept in a file for the case that it is killed: the hosts on
// which its trials may be alive, and the name under which its jobs or pods were made.
//
// Each is written down before it is used. The file also says until when leases were renewed, so a
// later run knows when those trials must have ended by themselves.
#pragma once

#include <string>
#include <vector>

#include "model/engine_settings.h"

namespace winnow::pool {

struct Allocation {
  /// For a host, even one in a Slurm allocation, this is kSsh.
  EngineType type = EngineType::kSsh;
  /// Of the jobs or pods. For a host, the lock that its agent named.
  std::string name;
  std::vector<std::string> cluster{};  // flags for the engine's commands
  Seconds term = 0;                    // from a renewal until its trials are dead
  Seconds lease_expires_at = kNever;   // known once it is no longer renewed

  [[nodiscard]] bool is_host() const { return type == EngineType::kSsh; }
  /// "jobs", "pods".
  [[nodiscard]] std::string noun() const;
  /// Removes those jobs or pods, without waiting for them. Gently, trials get their grace.
  [[nodiscard]] std::vector<std::string> removal(bool gently) const;
  /// Prints a line for each that is left.
  [[nodiscard]] std::vector<std::string> listing() const;
};

class AllocationLog {
 public:
  /// Reads what an earlier run left in `file`.
  AllocationLog(std::string file, std::string directory);

  /// The sweep directory in which that run was, which differs for a copy.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[nodiscard]] const std::vector<Allocation>& all() const { return all_; }

  /// Replaces one of the same name. Throws SystemError.
  void add(Allocation allocation);
  /// It is no longer renewed, and its trials are gone by then.
  void let_lapse(const std::string& name, Seconds lease_expires_at);
  void drop(const std::string& name);
  void drop_all() { all_.clear(); }
  /// Call before renewing a lease.
  void renew();
  /// Writes what is still out, or removes the file. False if that fails; errno says why.
  bool save(bool durably = false);

 private:
  void read();

  std::string file_;
  std::string directory_;
  std::string origin_;
  std::vector<Allocation> all_;
  Seconds renewed_until_ = 0;
};

}  // namespace winnow::pool
