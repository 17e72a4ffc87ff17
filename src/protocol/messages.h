// Defines the messages between the driver and an agent.
//
// The driver speaks first, with Hello. It ends the conversation with Release: the agent then stops
// its trials and exits. It does so too if the stream just ends, unless it holds them for the next
// connection (see Remote::hold). Messages are plain aggregates, encoded field by field in order
// (see codec.h), so any change here needs a new kVersion. Hello and Refusal must stay as they are.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "model/hardware.h"
#include "model/line_kind.h"
#include "model/project_files.h"
#include "protocol/files.h"

namespace winnow::protocol {

inline constexpr std::int64_t kVersion = 11;

/// Stands in a Launch for the port that the node picks. No user's text can hold a NUL.
inline constexpr std::string_view kPortMark{"\0port", 5};

/// An agent that may hold trials has a socket beside its lock file, with this added to the name.
inline constexpr const char* kHoldSocketSuffix = ".socket";

struct Hello {
  std::int64_t version = kVersion;
};

/// Asks for a Welcome.
struct HardwareQuery {
  Seconds gpu_timeout = 0;
};

/// Holds what an agent on another machine must know. The pool adds it to the driver's Setup.
struct Remote {
  std::string sweep;            // This token is the same in each run of the sweep.
  std::string node;             // This token names the node.
  bool has_successors = false;  // Later agents of this `node` must wait for this one's trials.
  std::string
      shared_probe_folder;     // Only a node that shares the sweep directory can see this folder.
  std::string working_folder;  // This is the path on the driver's machine.
  std::string workdir;         // The pool may name this folder to use in its place.
  /// With `sync`, the working folder lies here in the copy that the node has received.
  std::optional<std::string> synced_start;
  bool signalled_as_a_job = false;        // The engine sends its SIGTERM to every process.
  std::vector<std::string> if_abandoned;  // This command gives the node back.
  Seconds node_timeout = 0;
  /// Unless this is 0, the agent outlives its connection. When its lease expires it suspends its
  /// trials, and for this long it waits for a driver to adopt them.
  Seconds hold = 0;
  std::string terms{};  // An agent serves a later connection only if that has the same.
  std::vector<std::string> earlier_locks{};  // Agents that may hold trials here have locked these.
  std::vector<FileRead> scripts{};           // The command names these files of the working folder.
};

/// Says that each trial gets a private copy of the project.
struct Project {
  std::string snapshot;  // This file holds the driver's, for a node that has the same project.
  std::string trees;     // The copies go into this folder.
  std::vector<std::string> shared;
  /// This tells the trees of one trial's workers apart, on nodes that share no sweep directory but
  /// may be one machine.
  std::string suffix{};
};

/// Asks for a Ready, which must come before the first Claim or Launch.
struct Setup {
  /// The agent and its keepers hold a shared lock on this file for as long as any of them lives.
  std::string lock;
  std::vector<std::string> listed_gpus;  // These are used even if others compute on them.
  Seconds grace = 0;
  std::string directory{};  // This is the sweep directory on the driver's machine.
  std::optional<Project> project{};
  std::optional<Remote> remote{};
  std::optional<Seconds> lease{};  // This gives the local agent a lease, as a remote one has.
};

/// Describes a Python function and all that its import may depend on. Equal ones share an import.
struct Function {
  std::string target{};  // An example is "train.py:objective".
  std::string python{};
  bool fork = true;
  std::vector<std::string> objectives{};  // These name the bare numbers that it returns.
  std::string folder{};                   // The import runs in this folder.
  std::vector<std::string> variables{};   // These have the same form as in a Launch.
  std::vector<std::string>
      per_trial_variables{};  // These variables have another value in each trial.
  std::vector<Overwrite> overwrites{};

  bool operator==(const Function&) const = default;
};

/// Asks for devices, a port or an import, ahead of the Launch that will use them. Devices and the
/// port are held until that worker ends.
struct Claim {
  std::int64_t ticket = 0;
  std::vector<std::string> gpus;
  bool wants_port = false;
  std::optional<Function> function{};
  bool leaves_gpus_idle = false;  // Its like have never used theirs, so others may have them.
};

/// Gives back what was claimed for a Launch that will not come.
struct Unclaim {
  std::vector<std::string> gpus;
  std::optional<std::int64_t> port;
};

/// The keeper writes this file into a trial's folder before the trial starts.
struct File {
  std::string name;  // The name is relative, and has no "..".
  std::string content;
};

struct Pattern {
  std::string name;
  std::string regex;  // It has one group, around the number.
};

/// Says where to find metrics other than in tagged lines.
struct MetricRules {
  std::vector<std::string> names{};  // These are scraped from plain output.
  std::string step{};                // This name counts progress in that output.
  std::vector<Pattern> patterns{};   // A pattern replaces the general rule for its name.
  std::string file{};                // In this path, * stands for any part of a name.
  std::vector<std::string> objectives{};
};

/// Holds the settings for a trial that may use W&B's client.
struct TrackerSettings {
  std::string sweep_id{};
  std::string project{};
  std::string entity{};
};

struct Launch {
  WorkerId worker;
  std::int64_t workers = 1;       // The attempt has this many workers in all.
  std::int64_t workers_here = 1;  // This many of them are on this node.
  std::vector<std::string> argv;
  std::optional<Function> function;    // If set, it is called in place of `argv`.
  std::vector<std::string> variables;  // Each is "NAME=value", or "NAME" to remove one.
  std::string workdir;  // The keeper replaces this by the private copy, if there is one.
  std::vector<Overwrite> overwrites;
  std::int64_t tree_sharers = 1;  // This many workers use the same private copy.
  bool builds_tree = true;        // The others wait for the one that does.
  std::string folder;             // The keeper makes it before the trial starts.
  std::string log;                // If this is empty, the output is sent to the driver.
  bool starts_over = false;       // Whatever the folder holds is moved aside.
  bool may_stop_early = false;
  std::vector<File> files;
  MetricRules metrics;
  std::optional<TrackerSettings> tracker;
  std::vector<std::string> gpus;
  std::optional<std::int64_t> claimed_port;
  std::int64_t cpus_to_pin = 0;
  bool wants_port = false;
  Seconds grace = 0;
  std::optional<Seconds> time_limit;
  std::optional<Bytes> memory_limit;
  Bytes log_size = 0;
  /// This stands for all that makes the attempt's result count. Without it, it is never held.
  std::string fingerprint{};
  /// If this is set, the launch was sent ahead. It waits for that attempt, and begins exactly if
  /// its Ended says so. Both have one worker, and this one's folder starts empty.
  std::optional<AttemptId> after{};
};

/// Takes back the launch that waits for this attempt, unless that has begun or been dropped.
struct Recall {
  AttemptId after;
};

/// Takes over an attempt that a Ready has listed. The agent sends all of the attempt's messages
/// again from the start, and then lets it go on.
struct Adopt {
  AttemptId attempt;
  std::int64_t workers = 1;
  Bytes log_size = 0;
};

/// Says that an attempt's end is committed, or that a held one is not wanted. The agent kills it if
/// need be, and drops all that it has kept of it, before it reads the next message.
struct Forget {
  AttemptId attempt;
};

/// Asks for a SIGTERM, and for a SIGKILL after the grace period.
struct Stop {
  enum class When : std::uint8_t {
    kPause,        // It is like the next, but a worker that ends meanwhile has ended by itself.
    kAfterSave,    // The SIGTERM waits for any file that the worker is writing.
    kAfterSignal,  // The sender got a SIGTERM itself, which may be reaching the trial too.
    kNow,
    kKill,  // SIGKILL comes at once.
  };

  WorkerId worker;
  When when = When::kNow;
};

/// While the agent is paused, reports wait, and once the buffers are full so does trials' output.
struct Backpressure {
  bool paused = false;
};

/// Answers a Ping. It extends the node's lease from the moment when the Ping was sent, so a delayed
/// answer cannot make the lease last longer than the driver assumes.
struct Pong {
  Seconds sent_at = 0;
};

/// The driver is done with the node. A stream that ends without this means that the driver died, so
/// the agent must give its node back itself.
struct Release {};

using ToAgent = std::variant<Hello, HardwareQuery, Setup, Claim, Unclaim, Launch, Stop,
                             Backpressure, Pong, Piece, Sent, Release, Adopt, Forget, Recall>;

/// Answers a Hello of another version, or a Setup that cannot be carried out.
struct Refusal {
  std::string reason;
};

struct Welcome {
  Hardware hardware;
  std::string address;
};

/// Asks the driver to renew the lease.
struct Ping {
  Seconds sent_at = 0;  // The time is by the agent's clock.
};

/// An attempt of an earlier connection is suspended, or has ended unheard.
struct HeldAttempt {
  AttemptId id;
  std::string fingerprint;                     // It is empty if the attempt cannot be adopted.
  std::vector<std::vector<std::string>> gpus;  // Each worker has a list, by rank.
};

/// Says that no process of an earlier connection's trials runs on the node. Its folders are empty
/// where they are the same as on the driver's machine.
struct Ready {
  /// This folder stands for the sweep directory. If it is set, the transfer of an attempt's folder
  /// must follow its first Launch, and one comes back before its last Ended.
  std::string directory{};
  std::string working_folder{};
  /// Names the file that the agent has locked, among all files of all machines. Only an earlier
  /// agent that named the same is proven gone: one name can lead to several hosts, or several /tmp.
  std::string lock{};
  bool has_own_snapshot = false;
  std::string code_version{};       // This is set if the node's project was not sent by the driver.
  std::vector<HeldAttempt> held{};  // Each must get an Adopt or a Forget before any Launch.
};

/// The node is being taken away. Its trials are being stopped, and no more can start.
struct Leaving {
  std::string why;
};

inline constexpr const char* kAnotherSweep = "another sweep";

struct BusyGpu {
  std::string id;
  std::string user;  // Examples are kAnotherSweep and "process 4242".

  bool operator==(const BusyGpu&) const = default;
};

/// Says what keeps trials from starting on the node for now. It replaces the last such message, and
/// is sent ahead of any message that could make the driver count on those things.
struct Conditions {
  std::vector<BusyGpu> busy_gpus;
  std::optional<Bytes> low_memory;  // This is the free memory, if nearly none is left.
  bool importing = false;
  std::string shortage{};  // This names what the node has run out of, such as descriptors.

  bool operator==(const Conditions&) const = default;
};

/// Says what one of the devices that were claimed holds and does at the moment.
struct GpuLoad {
  struct Holder {
    WorkerId worker;
    Bytes memory = 0;
    bool has_gpu_library = false;  // It holds no memory yet, but has loaded what it would take.
  };

  std::string id;
  bool is_measured = false;  // Otherwise nothing is known of the device.
  double utilization = 0;    // This is the share of its time in use, from 0 to 1.
  Bytes of_others = 0;       // Other programs hold this much.
  std::vector<Holder> holders{};
};

struct ClaimAnswer {
  std::int64_t ticket = 0;
  bool granted = false;
  std::optional<std::int64_t> port{};
  std::string import_problem{};  // It may have several lines, of which the last says most.
};

struct Imported {
  Seconds duration = 0;
  std::string output;  // This is the end of what the import printed.
};

/// The agent sends this only for a worker that was given CPUs or a port.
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
  bool starts_anew = false;  // It replaces all that its attempt has reported of the metric.

  /// Returns whether the reading comes from output that was not written for winnow.
  [[nodiscard]] bool is_scraped() const { return kind != LineKind::kTagged; }
};

struct Reported {
  AttemptId attempt;
  std::vector<Reading> readings;
  bool is_judged = true;  // Early stopping does not look at a summary, or at old rows of a file.
};

/// Quotes the line from which an attempt's metric was first scraped in each setting.
struct MetricExample {
  static constexpr std::size_t kMost = 3;  // No more settings than this are reported.
  AttemptId attempt;
  Reading reading;
  std::string line;
  std::string setting;  // This is the stream, and any word before the name. Without it, `line`
                        // names another source.
};

struct Printed {
  WorkerId worker;
  std::string bytes;
};

/// The worker's processes are gone, and this much of its folder is on the way back.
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
  kLost,      // The keeper died.
  kShortage,  // The node was out of processes or descriptors.
};

enum class Memory : std::uint8_t { kNone, kGpu, kHost };

/// A trial has shown that the sweep's definition does not suit its program.
struct Mismatch {
  std::string text{};       // With a `parameter`, this is the definition that would suit.
  std::string parameter{};  // The function asked for this one, which it was not given.
};

/// This is a worker's last message. Every process that it started is gone.
struct Ended {
  WorkerId worker;
  Ending ending = Ending::kLost;
  std::optional<std::int64_t> exit_code{};
  std::optional<std::int64_t> signal{};
  std::string detail{};  // This is the signal's name, or why the worker did not start.
  Seconds duration = 0;
  std::optional<Seconds> cpu_time{};
  std::optional<Bytes> max_rss{};
  std::string tail{};                     // This is the end of its output.
  std::string transfer_problem{};         // This says why its folder did not get there, or back.
  std::vector<std::string> names_seen{};  // If an objective is missing, these names had numbers.
  /// A SIGTERM from outside could have led to this very end, as it does with a handler.
  bool may_be_cut_short = false;
  bool wrote_to_folder = false;   // Only a worker that was stopped says so.
  std::vector<FileRead> reads{};  // Files that were reported before may be left out.
  std::vector<Overwrite> overwrites{};
  std::string why_void{};  // If this is set, nothing that the attempt has reported may count.
  Memory ran_out_of = Memory::kNone;       // If it has failed, this is why.
  Memory may_have_lacked = Memory::kNone;  // The signs are weaker, or from earlier in its run.
  bool may_lack_reports = false;  // Its last ones may be in a part of a file that is unreadable.
  bool pruned_itself = false;
  std::optional<Mismatch> mismatch{};
  /// This attempt was sent ahead, and has begun in the worker's place. Its messages come later.
  std::optional<AttemptId> successor{};

  /// Returns whether nothing in it could change what the driver starts next.
  [[nodiscard]] bool is_uneventful() const {
    return ending == Ending::kByItself && exit_code == 0 && transfer_problem.empty() &&
           overwrites.empty() && why_void.empty() && !pruned_itself && !mismatch;
  }
};

/// Says that a Recall has come in time.
struct Recalled {
  AttemptId after;
};

/// Answers a Release, and shows that the agent will hold nothing.
struct Released {};

using ToDriver = std::variant<Refusal, Welcome, Ping, Ready, Leaving, Conditions, GpuLoad,
                              ClaimAnswer, Imported, Placed, Reported, MetricExample, Printed,
                              Returning, Warning, Piece, Sent, Ended, Released, Recalled>;

using SendToDriver = std::function<void(const ToDriver&)>;

}  // namespace winnow::protocol
