// Tracks a node's CPUs, GPUs, ports and memory, and what each worker holds of them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "agent/cgroup_limits.h"
#include "agent/cpu_pins.h"
#include "agent/gpu_claims.h"
#include "os/lock.h"
#include "os/loop.h"
#include "protocol/keeper_messages.h"

namespace winnow::agent {

class NodeResources {
 public:
  using OnAnswer = std::function<void(const protocol::Claim&, const protocol::ClaimAnswer&)>;

  /// Detects the hardware, which blocks. `send` gets Conditions and warnings.
  NodeResources(os::Loop& loop, const protocol::HardwareQuery& query, protocol::SendToDriver send,
                OnAnswer on_answer, std::function<std::vector<pid_t>(WorkerId)> processes_of);

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  void set_up(const protocol::Setup& setup);

  void claim(protocol::Claim claim) { gpus_.claim(std::move(claim)); }
  void unclaim(const protocol::Unclaim& claimed);
  /// Gives back all that was claimed for launches that have not come.
  void drop_claims();
  /// Gives the worker what was claimed for it, until `release`.
  void hold(const protocol::Launch& launch);
  /// Picks the worker's CPUs and port, and writes them into the assignment. Throws SystemError.
  protocol::Placed place(protocol::Assignment& assignment);
  /// Adds to the end what the node knows of it.
  void release(protocol::Ended& ended);
  /// Tells the driver if memory has become short, or is no longer.
  void check_memory();
  void set_importing(bool importing);
  void set_shortage(const std::string& cause);
  void send_conditions();
  [[nodiscard]] bool is_short() const { return low_memory_ || !shortage_.empty(); }

 private:
  struct Held {
    std::vector<std::int64_t> cpus;
    std::optional<std::int64_t> port;
    std::optional<std::int64_t> torchrun_port;
    protocol::Unclaim claimed;
    std::int64_t oom_kills = 0;  // The machine had had this many when the worker started.
  };

  void answer(const protocol::Claim& claim, bool granted);
  std::int64_t take_port();

  protocol::SendToDriver send_;
  OnAnswer on_answer_;
  os::HostLocks host_locks_;
  CgroupLimits limits_;
  Topology topology_ = detect_topology();
  CpuPins cpus_;
  GpuInventory inventory_;
  GpuMeter meter_;
  GpuClaims gpus_;
  Hardware hardware_;
  os::Timer memory_timer_;
  std::map<WorkerId, Held> held_;
  std::set<std::int64_t> ports_;
  std::optional<Bytes> low_memory_;
  Seconds memory_read_at_ = 0;
  std::int64_t oom_kills_ = 0;
  Seconds oom_kills_read_at_ = 0;
  bool importing_ = false;
  std::string shortage_;
};

}  // namespace winnow::agent
