// What a driver tells scripts and hooks about its trials. Each event is committed before it is
// told.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/records.h"

namespace winnow::driver {

struct TrialEvent {
  enum class Kind : std::uint8_t {
    kStart,
    kAdoption,
    kEnd,   // An attempt has ended, or a queued trial has without one.
    kBest,  // The trial's configuration is the new leader.
  };

  Kind kind;
  AttemptId attempt;
  Table params;
  std::string node{};
  State state = State::kRunning;
  std::optional<Reason> reason{};
  std::string detail{};
  std::vector<double> objectives{};
};

}  // namespace winnow::driver
