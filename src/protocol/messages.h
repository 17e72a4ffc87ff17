// What the driver and an agent say to each other. An agent and its keepers use the same messages.
//
// The driver speaks first, with Hello. It ends the conversation by closing the stream: the agent
// then stops its trials and exits. Messages are plain aggregates, encoded field by field in order
// (see codec.h), so any change here needs a new kVersion. Hello and Refusal must stay as they are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/hardware.h"
#include "base/ids.h"
#include "base/units.h"

namespace winnow::protocol {

inline constexpr std::int64_t kVersion = 1;

/// In a Launch, stands for the port that the node picks. No user's text can hold a NUL.
inline constexpr std::string_view kPortMark{"\0port", 5};

struct Hello {
  std::int64_t version = kVersion;
};

/// Asks for a Welcome.
struct Survey {
  Seconds gpu_timeout = 0;
};

/// Asks for a Ready, which must come before the first Claim or Launch.
struct Setup {
  /// The agent and its keepers hold a shared lock on this file for as long as any of them lives.
  std::string lock;
  std::vector<std::string> listed_gpus;  // to be used even if someone else computes on them
};

/// Asks for devices, ahead of the Launch that will use them. They are held until that attempt ends.
struct Claim {
  std::int64_t ticket = 0;
  std::vector<std::string> gpus;
};

struct Launch {
  AttemptId attempt;
  std::vector<std::string> argv;
  std::vector<std::string> variables;  // "NAME=value", or "NAME" to remove one
  std::string workdir;
  std::string folder;  // made before the trial starts
  std::string log;
  std::string config_path;  // where to write `config`; empty for nowhere
  std::string config;
  std::vector<std::string> gpus;
  std::int64_t cpus_to_pin = 0;
  bool wants_port = false;
  Seconds grace = 0;
  std::optional<Seconds> time_limit;
  std::optional<Bytes> memory_limit;
  Bytes log_size = 0;
  std::vector<std::int64_t> affinity;  // the agent fills this in for the keeper
};

/// SIGTERM, then SIGKILL after the grace period; or SIGKILL at once.
struct Stop {
  AttemptId attempt;
  bool at_once = false;
};

using ToAgent = std::variant<Hello, Survey, Setup, Claim, Launch, Stop>;

/// The answer to a Hello of another version.
struct Refusal {
  std::string reason;
};

struct Welcome {
  Hardware hardware;
};

/// No process of an earlier agent's trials is left on the node.
struct Ready {};

struct BusyGpu {
  std::string id;
  std::string user;  // "another sweep", "process 4242"

  bool operator==(const BusyGpu&) const = default;
};

/// What others on the node make unusable for now. It replaces the last such message, and is sent
/// ahead of any message that could make the driver count on those things.
struct Conditions {
  std::vector<BusyGpu> busy_gpus;
  std::optional<Bytes> low_memory;  // what is left, if it is nearly none

  bool operator==(const Conditions&) const = default;
};

struct ClaimAnswer {
  std::int64_t ticket = 0;
  bool granted = false;
};

/// Sent only for an attempt that was given CPUs or a port.
struct Placed {
  AttemptId attempt;
  std::vector<std::int64_t> cpus;
  std::optional<std::int64_t> port;
};

struct Reading {
  std::string name;
  double value = 0;
  std::optional<double> step;
};

struct Reported {
  AttemptId attempt;
  std::vector<Reading> readings;
};

struct Warning {
  std::optional<AttemptId> attempt;
  std::string text;
};

enum class Ending : std::uint8_t {
  kByItself,
  kStopped,
  kTimedOut,
  kOverMemory,
  kNotStarted,
  kLost,  // its keeper died
};

/// The attempt's last message. Every process that it started is gone.
struct Ended {
  AttemptId attempt;
  Ending ending = Ending::kLost;
  std::optional<std::int64_t> exit_code{};
  std::optional<std::int64_t> signal{};
  std::string detail{};  // the signal's name, or why it did not start
  Seconds duration = 0;
  std::optional<Seconds> cpu_time{};
  std::optional<Bytes> max_rss{};
  std::string tail{};  // the end of its output
};

using ToDriver = std::variant<Refusal, Welcome, Ready, Conditions, ClaimAnswer, Placed, Reported,
                              Warning, Ended>;

}  // namespace winnow::protocol
