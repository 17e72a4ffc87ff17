// winnow.log has what runs printed, and why they waited, with times. It keeps under 1 MB in two
// files. Failing to write it never stops a sweep.
#pragma once

#include <memory>
#include <string>

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}

namespace winnow::run {

class RunLog {
 public:
  explicit RunLog(const std::string& path);

  void write(const std::string& text);

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace winnow::run
