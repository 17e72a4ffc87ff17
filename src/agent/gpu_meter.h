// Tells the driver what each worker holds of its GPUs, and how busy they are.
//
// Where the vendor's list of processes has our own, that says who holds what. In a container it has
// none, or numbers of the host's. There only the device's total counts: what it grows by goes to
// the workers that have just started or are growing.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/gpu_scan.h"
#include "protocol/messages.h"

namespace winnow::agent {

class GpuMeter {
 public:
  struct Callbacks {
    protocol::SendToDriver send;
    std::function<std::vector<pid_t>(WorkerId)> processes_of;
    std::function<void(const GpuScan::Result&)> on_scan;  // It comes after the driver was told.
  };

  /// The inventory must outlive this.
  GpuMeter(os::Loop& loop, const GpuInventory& inventory, Callbacks callbacks);

  /// Notes a claim of these devices.
  void watch(const protocol::Claim& claim);
  void scan() { scan_.start(); }
  /// After the vendor's tool has failed, it is left alone for a while.
  [[nodiscard]] bool can_measure(const std::string& id) const;
  void add(WorkerId worker, const std::vector<std::string>& ids);
  void remove(WorkerId worker, const std::vector<std::string>& ids);

 private:
  struct Holder {
    protocol::GpuLoad::Holder load;
    Seconds started_at = 0;
    Seconds grew_at = 0;
  };
  struct Use {
    std::vector<Holder> holders;
    Bytes unlisted = 0;  // Others hold this much beyond what their listed processes do.
    Seconds left_at = 0;
    bool is_left_idle = false;
  };

  void on_scan(const GpuScan::Result& result);
  /// Returns what other programs hold.
  Bytes attribute(Use& use, const DeviceLoad& load);
  static bool spread(Use& use, Bytes total);
  void scan_later(Seconds cost);

  const GpuInventory& inventory_;
  Callbacks callbacks_;
  GpuScan scan_;
  os::Timer timer_;
  std::map<std::string, Use> uses_;
  bool has_found_own_process_ = false;
  Seconds no_scan_until_ = 0;
  Seconds pause_ = 0;
  Seconds cost_ = 0;
};

}  // namespace winnow::agent
