#include "simulator/memory.h"

#include <algorithm>

#include "simulator/scenario.h"

namespace winnow::simulator {
namespace {

// Most are small, some need nearly all, and half of those that always fail need more than that.
Bytes size_on_gpu(std::int64_t x) {
  if (Scenario::always_fails(x) && x % 2 == 0) return 2 * Memory::kOfGpu;
  return (x % 9 == 5 ? 15 : 1 + (x % 3)) * kGiB;
}

Bytes size_on_host(std::int64_t x) {
  return (x % 11 == 2 ? 7 : 1) * kGiB;
}

}  // namespace

protocol::Memory Memory::take(std::int64_t pid, Place place, WorkerId worker, std::int64_t x,
                              const std::vector<std::string>& gpus) {
  const Holder holder{place, worker, gpus.empty() ? "" : gpus[0], gpus.empty() ? 0 : size_on_gpu(x),
                      size_on_host(x)};
  Bytes on_gpu = holder.on_gpu;
  Bytes on_host = holder.on_host;
  for (const auto& [id, other] : holders_) {
    if (other.place != place) continue;
    on_host += other.on_host;
    if (other.gpu == holder.gpu) on_gpu += other.on_gpu;
  }
  if (on_gpu > kOfGpu) return protocol::Memory::kGpu;
  if (on_host > kOfHost) return protocol::Memory::kHost;
  holders_.emplace(pid, holder);
  return protocol::Memory::kNone;
}

protocol::GpuLoad Memory::load_of(Place place, const std::string& gpu) const {
  protocol::GpuLoad load{gpu, true};
  for (const auto& [id, holder] : holders_) {
    if (holder.place == place && holder.gpu == gpu)
      load.holders.push_back({holder.worker, holder.on_gpu});
  }
  load.utilization = std::min(0.2 * static_cast<double>(load.holders.size()), 1.0);
  return load;
}

}  // namespace winnow::simulator
