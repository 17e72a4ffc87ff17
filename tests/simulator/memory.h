// The memory that trials hold on the virtual nodes and their GPUs, which can run out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocol/messages.h"

namespace winnow::simulator {

class Memory {
 public:
  static constexpr Bytes kOfGpu = 16 * kGiB;
  static constexpr Bytes kOfHost = 8 * kGiB;

  /// A node's next connection starts empty, as what was cut off is not the driver's to count.
  using Place = std::pair<NodeId, std::int64_t>;

  /// Takes what a trial with this x needs, or returns what it lacks.
  protocol::Memory take(std::int64_t pid, Place place, WorkerId worker, std::int64_t x,
                        const std::vector<std::string>& gpus);
  void release(std::int64_t pid) { holders_.erase(pid); }
  [[nodiscard]] protocol::GpuLoad load_of(Place place, const std::string& gpu) const;

 private:
  struct Holder {
    Place place;
    WorkerId worker;
    std::string gpu;
    Bytes on_gpu = 0;
    Bytes on_host = 0;
  };

  std::map<std::int64_t, Holder> holders_;
};

}  // namespace winnow::simulator
