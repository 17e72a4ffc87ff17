// Records what a run holds on other machines, for the case that it is killed: the hosts on which
// its trials may be alive, and the name under which its jobs or pods were made.
//
// Each is written down before it is used. The file also says until when leases were renewed, so a
// later run knows when those trials must have ended by themselves.
#pragma once

#include <string>
#include <vector>

#include "pool/engine.h"

namespace winnow::pool {

/// This is either one host, or the group of all the jobs or pods of one elastic pool.
struct Allocation {
  /// The file gives this type to every host, even to one in a Slurm allocation.
  static constexpr EngineType kHost = EngineType::kSsh;

  EngineType type = kHost;
  std::string name;  // This is the group's name, or the lock that the host's agent named.
  Argv cluster{};    // These flags send a command to the group's cluster.
  Seconds term = 0;  // The trials are dead this long after a renewal.
  Seconds lease_expires_at = kNever;  // This is known once the lease is no longer renewed.
  // A host may keep its trials suspended for this long after that. It is reached with these.
  Seconds hold = 0;
  std::string host{};
  Argv ssh_args{};

  /// A lock's name is the boot's id, the file's identity and its path.
  [[nodiscard]] std::string lock_path() const {
    return name.substr(name.find(' ', name.find(' ') + 1) + 1);
  }
  [[nodiscard]] bool may_hold_trials(Seconds now) const {
    return hold > 0 && now < lease_expires_at + hold;
  }
  [[nodiscard]] bool is_host() const { return type == kHost; }
  /// Only a group has commands.
  [[nodiscard]] const GroupCommands& commands() const { return *kind_of(type).groups; }
};

/// Returns a name for a group that no other has had.
std::string new_group_name();

class AllocationLog {
 public:
  /// Reads what an earlier run left in `file`.
  AllocationLog(std::string file, std::string directory);

  /// Returns the sweep directory of that run, which differs for a copy.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[nodiscard]] const std::vector<Allocation>& all() const { return all_; }

  /// Replaces an allocation of the same name. Throws SystemError.
  void add(Allocation allocation);
  /// Notes that a lease is no longer renewed, and by when its trials are gone.
  void set_expiry(const std::string& name, Seconds lease_expires_at);
  /// Notes that the host no longer holds trials for a later connection, though they may still run.
  void end_hold(const std::string& host);
  [[nodiscard]] bool may_hold_trials() const;
  void drop(const std::string& name);
  void drop_all() { all_.clear(); }
  /// Call this before renewing a lease.
  void renew();
  /// Writes what is still held, or removes the file. Returns false on failure, and errno says why.
  bool save(bool durably = false);

 private:
  std::string file_;
  std::string directory_;
  std::string origin_;
  std::vector<Allocation> all_;
  Seconds renewed_until_ = 0;
};

}  // namespace winnow::pool
