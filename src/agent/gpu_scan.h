// Reads the load of all devices in a child process, as the vendor's tool may be slow or hang.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/gpus.h"
#include "os/loop.h"

namespace winnow::agent {

class GpuScan {
 public:
  struct Result {
    Seconds began = 0;
    std::optional<DeviceLoads> loads;  // There are none if the child was killed, or failed.
    std::string failure{};
  };

  /// The inventory must outlive this.
  GpuScan(os::Loop& loop, const GpuInventory& inventory,
          std::function<void(const Result&)> on_result)
      : loop_(loop), inventory_(inventory), on_result_(std::move(on_result)) {}

  /// Does nothing while a scan is under way.
  void start();

 private:
  void finish(Seconds began);

  os::Loop& loop_;
  const GpuInventory& inventory_;
  std::function<void(const Result&)> on_result_;
  std::unique_ptr<os::Stream> child_;
  std::string output_;
};

}  // namespace winnow::agent
