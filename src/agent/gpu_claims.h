// Decides whether this sweep may use a GPU on a machine that it shares.
//
// A device that none of our trials is on is claimed before use: no other sweep may hold its host
// lock, and no process may be computing on it. As no trial of ours is there, any process is someone
// else's, which holds even where the vendor's tool shows pids of another namespace. Devices are
// scanned repeatedly only while some are known to be busy.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/gpus.h"
#include "os/lock.h"
#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::agent {

class GpuClaims {
 public:
  struct Callbacks {
    std::function<void()> on_busy_changed;  // It comes before any answer that the change explains.
    std::function<void(const protocol::Claim&, bool granted)> on_decided;
    protocol::SendToDriver send;
  };

  GpuClaims(os::Loop& loop, os::HostLocks& host_locks, GpuInventory inventory, Callbacks callbacks);

  /// These devices are used even if a process is on them.
  void set_listed(std::vector<std::string> ids) { listed_ = std::move(ids); }
  /// Scopes the locks of undetected devices to this node. Such a device is known only by its id,
  /// which another job's node on the same host may use for another device.
  void set_node_name(const std::string& node) { scope_ = node + " "; }
  /// Calls `on_decided`, now or later.
  void claim(protocol::Claim claim);
  void release(const std::vector<std::string>& ids);

  [[nodiscard]] const GpuInventory& inventory() const { return inventory_; }
  [[nodiscard]] std::vector<protocol::BusyGpu> busy() const;
  [[nodiscard]] std::vector<std::int64_t> numa_nodes(const std::vector<std::string>& ids) const;

 private:
  struct Use {
    int trials = 0;
    Seconds idle_since = 0;  // Our last trial left the device then.
    Seconds scanned_at = 0;  // Its processes were last listed then, with none of ours among them.
    std::string process;     // The last scan found this process.
    std::string other_user;  // This is set while the driver knows the device as busy.
  };

  [[nodiscard]] std::string lock_name(const std::string& id) const;
  [[nodiscard]] std::string process_key(const std::string& id) const;
  [[nodiscard]] bool needs_scan(const std::string& id);
  void decide();
  bool try_grant(const protocol::Claim& claim);
  void set_other_user(const std::string& id, const std::string& user);
  void recheck_busy();
  void start_scan();
  void finish_scan(Seconds began);

  os::Loop& loop_;
  os::HostLocks& host_locks_;
  GpuInventory inventory_;
  Callbacks callbacks_;
  std::vector<std::string> listed_;
  std::string scope_;
  std::map<std::string, Use> uses_;
  std::vector<protocol::Claim> waiting_;
  std::unique_ptr<os::Stream> scan_;
  std::string scan_output_;
  Seconds no_scan_until_ = 0;  // After the tool has failed, it is left alone for a while.
  os::Timer recheck_;
};

}  // namespace winnow::agent
