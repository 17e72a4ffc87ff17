// Builds the content of an event file, with scalars and with what the HParams dashboard reads.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/units.h"
#include "base/value.h"

namespace winnow::tensorboard {

/// These are the values of DataType in TensorBoard's api.proto, which has no integers.
enum class ParamType : std::uint8_t { kText = 1, kBoolean, kNumber };

/// These are the values of Status there.
enum class SessionStatus : std::uint8_t { kUnknown, kSuccess, kFailure, kRunning };

struct Param {
  std::string name;
  ParamType type = ParamType::kText;
};

class EventWriter {
 public:
  explicit EventWriter(Seconds at);

  void add_scalar(std::string_view tag, std::int64_t step, double number, Seconds at);
  /// Names the dashboard's columns. Only one file among all the runs may have this.
  void add_experiment(std::span<const Param> params, std::span<const std::string> metrics);
  /// Each value is text, a boolean or a number. Sessions of one group are averaged.
  void add_session_start(const Table& params, const std::string& group);
  void add_session_end(SessionStatus status, Seconds at);

  /// Returns the bytes that were added since the last call.
  std::string take();

 private:
  void add_value(const std::string& message, std::int64_t step, Seconds at);
  void add_hparams(std::string_view tag, std::uint32_t kind, const std::string& message);

  Seconds began_at_;
  std::string bytes_;
};

}  // namespace winnow::tensorboard
