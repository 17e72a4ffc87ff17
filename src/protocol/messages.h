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

#include "base/ids.h"
#include "base/units.h"
#include "model/hardware.h"
#include "model/line_kind.h"
#include "protocol/files.h"

namespace winnow::protocol {

inline constexpr std::int64_t kVersion = 6;

/// In a Launch, stands for the port that the node picks. No user's text can hold a NUL.
inline constexpr std::string_view kPortMark{"\0port", 5};

struct Hello {
  std::int64_t version = kVersion;
};

/// Asks for a Welcome.
struct HardwareQuery {
  Seconds gpu_timeout = 0;
};

/// What an agent on another machine must know. The pool adds it to the driver's Setup.
struct Remote {
  std::string sweep;            // a token that is the same in each run
  std::string node;             // a token too
  bool has_successors = false;  // later agents of the same `node` must wait for this one's trials
  std::string proof;           // a folder that only a node which shares the sweep directory can see
  std::string working_folder;  // on the driver's machine
  std::string workdir;         // what stands for that on the node, if the pool says
  bool sync = false;
  bool signalled_as_a_job = false;        // the engine sends its SIGTERM to every process
  std::vector<std::string> if_abandoned;  // a command that gives the node back
};

/// Asks for a Ready, which must come before the first Claim or Launch.
struct Setup {
  /// The agent and its keepers hold a shared lock on this file for as long as any of them lives.
  std::string lock;
  std::vector<std::string> listed_gpus;  // to be used even if someone else computes on them
  Seconds grace = 0;
  std::optional<Remote> remote{};
};

/// A Python function, with all that its import may depend on. Equal ones share an import.
struct Function {
  std::string target{};  // "train.py:objective"
  std::string python{};
  bool fork = true;
  std::vector<std::string> objectives{};  // the names for bare numbers
  std::string folder{};                   // in which it is imported
  std::vector<std::string> variables{};   // as in a Launch
  std::vector<std::string> late{};        // the names of those that each trial has its own of

  bool operator==(const Function&) const = default;
};

/// Asks for devices, a port or an import, ahead of the Launch that will use them. Devices and the
/// port are held until that worker ends.
struct Claim {
  std::int64_t ticket = 0;
  std::vector<std::string> gpus;
  bool wants_port = false;
  std::optional<Function> function{};
};

/// Gives back what was claimed for a Launch that will not come.
struct Unclaim {
  std::vector<std::string> gpus;
  std::optional<std::int64_t> port;
};

/// Written into a trial's folder before it starts.
struct File {
  std::string name;  // relative, and without ".."
  std::string content;
};

struct Pattern {
  std::string name;
  std::string regex;  // with one group
};

/// Where to find metrics, besides in tagged lines.
struct MetricRules {
  std::vector<std::string> names{};  // to read from ordinary output
  std::string step{};                // the name that counts progress there
  std::vector<Pattern> patterns{};   // for those of them that the general rule does not find
  std::string file{};                // absolute; to read at the end
  std::vector<std::string> objectives{};
};

/// For trials that may use W&B's client.
struct Wandb {
  std::string sweep_id{};
  std::string project{};
  std::string entity{};
};

struct Launch {
  WorkerId worker;
  std::int64_t workers = 1;       // that its attempt has
  std::int64_t workers_here = 1;  // of those, on this node
  std::vector<std::string> argv;
  std::optional<Function> function;    // to call instead
  std::vector<std::string> variables;  // "NAME=value", or "NAME" to remove one
  std::string workdir;
  std::string folder;        // made before the trial starts
  std::string log;           // empty to have the output sent to the driver
  bool starts_over = false;  // Whatever the folder holds is moved aside.
  bool may_stop_early = false;
  std::vector<File> files;
  MetricRules metrics;
  std::optional<Wandb> wandb;
  std::vector<std::string> gpus;
  std::optional<std::int64_t> claimed_port;
  std::int64_t cpus_to_pin = 0;
  bool wants_port = false;
  Seconds grace = 0;
  std::optional<Seconds> time_limit;
  std::optional<Bytes> memory_limit;
  Bytes log_size = 0;
  // The agent fills these in for the keeper.
  std::vector<std::int64_t> affinity;
  Seconds lease_ends = kNever;
  bool signalled_as_a_job = false;
};

/// SIGTERM, then SIGKILL after the grace period.
struct Stop {
  enum class When : std::uint8_t {
    kAfterSave,    // The SIGTERM waits for any file that it is writing.
    kAfterSignal,  // The sender got a SIGTERM itself, which may be reaching the trial too.
    kNow,
    kKill,  // SIGKILL comes at once.
  };

  WorkerId worker;
  When when = When::kNow;
};

/// While paused, reports wait, and in the end the trials' output does too.
struct Backpressure {
  bool paused = false;
};

/// The answer to a Ping, which extends the node's lease from the moment when that was sent. So an
/// answer that was long on its way cannot outlast what the driver assumes.
struct Pong {
  Seconds sent_at = 0;
};

/// From an agent to a keeper, which stops its trial then even if the agent is frozen.
struct Renewal {
  Seconds lease_ends = 0;
};

/// Part of what the working folder holds. The last part asks for a Lacking.
struct Listed {
  std::vector<Entry> entries;
  bool is_last = false;
};

/// The driver is done with the node. A stream that ends without this means that the driver died, so
/// the agent must give its node back itself.
struct Release {};

using ToAgent = std::variant<Hello, HardwareQuery, Setup, Listed, Claim, Unclaim, Launch, Stop,
                             Backpressure, Pong, Renewal, Piece, Sent, Release>;

/// The answer to a Hello of another version, or to a Setup that cannot be done.
struct Refusal {
  std::string reason;
};

struct Welcome {
  Hardware hardware;
  std::string address;
};

/// From a keeper, it means that it is alive and waiting for a save.
struct Ping {
  Seconds sent_at = 0;  // by the agent's clock
};

/// Asks for Listed.
struct ReadyToSync {};

/// The positions of the listed entries that the node lacks. It awaits their transfer.
struct Lacking {
  std::vector<std::int64_t> entries;
};

/// No process of an earlier agent's trials is left on the node.
struct Ready {
  // Empty where they are the same as on the driver's machine.
  /// What stands for the sweep directory. If it is not the same, the transfer of an attempt's
  /// folder must follow its first Launch, and one comes back before its last Ended.
  std::string directory{};
  std::string working_folder{};
  /// Names the file that it has locked, among all files of all machines. Only an earlier agent
  /// that named the same is proven gone: one name can lead to several hosts, or several /tmp.
  std::string lock{};
};

/// The node is being taken away. Its trials are being stopped, and no more can start. From a keeper
/// it means only that its present attempt is its last.
struct Leaving {
  std::string why;
};

struct BusyGpu {
  std::string id;
  std::string user;  // "another sweep", "process 4242"

  bool operator==(const BusyGpu&) const = default;
};

/// What keeps trials from starting on the node for now. It replaces the last such message, and is
/// sent ahead of any message that could make the driver count on those things.
struct Conditions {
  std::vector<BusyGpu> busy_gpus;
  std::optional<Bytes> low_memory;  // what is left, if it is nearly none
  bool importing = false;
  std::string shortage{};  // It says what it cannot get for another trial, such as descriptors.

  bool operator==(const Conditions&) const = default;
};

struct ClaimAnswer {
  std::int64_t ticket = 0;
  bool granted = false;
  std::optional<std::int64_t> port{};
  std::string import_problem{};  // several lines, of which the last says most
};

struct Imported {
  Seconds duration = 0;
  std::string output;  // its end
};

/// The first message of a keeper that a fork server has made. It goes no further than the agent.
struct Introduced {
  std::int64_t pid = 0;
};

/// Sent only for a worker that was given CPUs or a port.
struct Placed {
  WorkerId worker;
  std::vector<std::int64_t> cpus;
  std::optional<std::int64_t> port;
};

struct Reading {
  std::string name;
  double value = 0;
  std::optional<double> step;
  LineKind kind = LineKind::kTagged;

  /// Whether it is from output that was not written for winnow.
  [[nodiscard]] bool is_scraped() const { return kind != LineKind::kTagged; }
};

struct Reported {
  AttemptId attempt;
  std::vector<Reading> readings;
  bool from_file = false;  // so it has run to its end
};

/// The line of an attempt's first ordinary reading of a metric, or of its first in another setting.
struct MetricExample {
  static constexpr std::size_t kMost = 3;  // settings
  AttemptId attempt;
  Reading reading;
  std::string line;
  std::string setting;  // tells the stream, and any word before the name
};

struct Printed {
  WorkerId worker;
  std::string bytes;
};

/// Its processes are gone, and this much of its folder is on the way back.
struct Returning {
  WorkerId worker;
  Bytes size = 0;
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
  kLost,      // its keeper died
  kShortage,  // Its node was out of processes or descriptors.
};

/// The worker's last message. Every process that it started is gone.
struct Ended {
  WorkerId worker;
  Ending ending = Ending::kLost;
  std::optional<std::int64_t> exit_code{};
  std::optional<std::int64_t> signal{};
  std::string detail{};  // the signal's name, or why it did not start
  Seconds duration = 0;
  std::optional<Seconds> cpu_time{};
  std::optional<Bytes> max_rss{};
  std::string tail{};                     // the end of its output
  std::string transfer_problem{};         // why its folder did not get there, or back
  std::vector<std::string> names_seen{};  // beside numbers in its output, if an objective was not
  /// A SIGTERM from outside could have led to this very end, as it does with a handler.
  bool may_be_cut_short = false;
  bool wrote_to_folder = false;  // Only a worker that was stopped says so.
};

using ToDriver = std::variant<Refusal, Welcome, Ping, ReadyToSync, Lacking, Ready, Leaving,
                              Conditions, ClaimAnswer, Imported, Introduced, Placed, Reported,
                              MetricExample, Printed, Returning, Warning, Piece, Sent, Ended>;

}  // namespace winnow::protocol
