// Takes in what one worker prints: writes its log, remembers its end, and reads its metrics,
// there and in its files. The worker's secrets are masked in all that is kept. Its memory is
// bounded whatever the attempt prints, as long as `take_messages` is called.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/memory_signs.h"
#include "agent/metric_files.h"
#include "base/secret_mask.h"
#include "protocol/keeper_messages.h"
#include "transfer/log_file.h"

namespace winnow::agent {

class TrialOutput {
 public:
  static constexpr std::size_t kStreams = metrics::Reader::kStreams;

  /// Construct it before the worker starts. Without a log, the output itself is among the messages.
  /// Only rank 0's metrics count. The copy's path is empty if there is none.
  TrialOutput(const protocol::Launch& launch, const std::string& private_copy);
  TrialOutput(const TrialOutput&) = delete;
  TrialOutput& operator=(const TrialOutput&) = delete;
  ~TrialOutput() = default;

  void feed(std::size_t stream, std::string_view bytes);
  /// Returns when `read_files` should next be called.
  [[nodiscard]] Seconds due() const { return files_ ? files_->due(reader_) : kNever; }
  void read_files();
  /// Reads what is left to read, and adds to `ended` what the output says of it.
  void finish(protocol::Ended& ended);

  /// Returns the reports and warnings since the last call.
  std::vector<protocol::FromKeeper> take_messages();
  /// Returns whether these messages show that the worker has reached a point at which it could
  /// save. For ranks above 0, whose metrics are not read, any output does.
  [[nodiscard]] bool has_report(std::span<const protocol::FromKeeper> messages) const;

 private:
  void keep(std::string_view masked);
  void write_log(std::string_view bytes);

  WorkerId worker_;
  std::array<SecretMask, kStreams> masks_;
  std::optional<transfer::LogFile> log_;
  bool log_failed_ = false;
  metrics::Reader reader_;
  protocol::MetricRules rules_;
  std::optional<MetricFiles> files_;
  std::optional<GpuErrorWatch> gpu_errors_;
  std::string head_;
  std::string tail_;
  std::vector<protocol::FromKeeper> messages_;
};

}  // namespace winnow::agent
