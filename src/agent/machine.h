// What a node has, and what each of its workers holds of that: CPUs, GPUs and ports.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "agent/cpu_pins.h"
#include "agent/gpu_claims.h"
#include "agent/limits.h"
#include "os/lock.h"
#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::agent {

class Machine {
 public:
  using Send = std::function<void(const protocol::ToDriver&)>;

  /// Looks at the hardware, which blocks. `send` gets answers to claims, and Conditions.
  Machine(os::Loop& loop, const protocol::HardwareQuery& survey, Send send);

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  void set_up(const protocol::Setup& setup);

  void claim(protocol::Claim claim);
  void unclaim(const protocol::Unclaim& claimed);
  /// From now until `release`, what was claimed for it is the worker's.
  void hold(const protocol::Launch& launch);
  /// Picks its CPUs and its port, and writes them into the launch. Throws SystemError.
  protocol::Placed place(protocol::Launch& launch);
  void release(WorkerId worker);
  /// Tells the driver if memory has become short, or is no longer.
  void check_memory();
  void set_importing(bool importing);
  void set_shortage(const std::string& cause);

 private:
  struct Held {
    std::vector<std::int64_t> cpus;
    std::optional<std::int64_t> port;
    std::optional<std::int64_t> torchrun_port;
    protocol::Unclaim claimed;
  };

  Machine(os::Loop& loop, Topology topology, GpuSurvey gpus, Send send);
  void pass_on(protocol::ToDriver message);
  std::int64_t take_port();
  void send_conditions();

  Send send_;
  os::HostMarks marks_;
  Limits limits_;
  Hardware hardware_;
  bool real_;
  CpuPins cpus_;
  GpuClaims gpus_;
  os::Timer memory_alarm_;
  std::map<WorkerId, Held> held_;
  std::set<std::int64_t> ports_;
  std::set<std::int64_t> claims_for_ports_;
  std::optional<Bytes> low_memory_;
  Seconds memory_read_at_ = 0;
  bool importing_ = false;
  std::string shortage_;
};

}  // namespace winnow::agent
