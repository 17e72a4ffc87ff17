// Decides whether this sweep may use a GPU on a machine that it shares.
//
// A device that none of our trials is on is claimed before use: no other sweep may hold its host
// lock, and no other program may be computing on it or hold nearly all of its memory. As no trial
// of ours is there, all use is someone else's, which holds in a container too.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/gpu_meter.h"
#include "os/lock.h"

namespace winnow::agent {

class GpuClaims {
 public:
  struct Callbacks {
    std::function<void()> on_busy_changed;  // It comes before any answer that the change explains.
    std::function<void(const protocol::Claim&, bool granted)> on_decided;
  };

  /// The inventory and the meter must outlive this, and the meter must pass its scans on.
  GpuClaims(os::Loop& loop, os::HostLocks& host_locks, const GpuInventory& inventory,
            GpuMeter& meter, Callbacks callbacks);

  /// These devices are used even if a program computes on them.
  void set_listed(std::vector<std::string> ids) { listed_ = std::move(ids); }
  /// Scopes the locks of undetected devices to this node. Such a device is known only by its id,
  /// which another job's node on the same host may use for another device.
  void set_node_name(const std::string& node) { scope_ = node + " "; }
  /// Calls `on_decided`, now or later.
  void claim(protocol::Claim claim);
  void release(const std::vector<std::string>& ids);
  /// Drops all claims but those for these devices, which are listed once for each worker.
  void keep_only(const std::vector<std::string>& ids);
  /// Has the next claim of these devices look for other programs again.
  void forget_scan(const std::vector<std::string>& ids);
  void on_scan(const GpuScan::Result& result);

  [[nodiscard]] std::vector<protocol::BusyGpu> busy() const;
  [[nodiscard]] std::vector<std::int64_t> numa_nodes(const std::vector<std::string>& ids) const;

 private:
  struct Use {
    int trials = 0;
    bool is_locked = false;
    Seconds idle_since = 0;  // Our last trial left the device then.
    Seconds scanned_at = 0;  // It was last seen then, with no trial of ours on it.
    std::string program;     // That scan found this program in the way.
    std::string other_user;  // This is set while the driver knows the device as busy.
  };

  [[nodiscard]] std::string lock_name(const std::string& id) const;
  [[nodiscard]] bool needs_scan(const std::string& id);
  void decide();
  bool try_grant(const protocol::Claim& claim);
  void unlock(const std::string& id);
  void set_other_user(const std::string& id, const std::string& user);
  void recheck_busy();

  os::HostLocks& host_locks_;
  const GpuInventory& inventory_;
  GpuMeter& meter_;
  Callbacks callbacks_;
  std::vector<std::string> listed_;
  std::string scope_;
  std::map<std::string, Use> uses_;
  std::vector<protocol::Claim> waiting_;
  os::Timer recheck_;
  os::Timer rescan_;
};

}  // namespace winnow::agent
