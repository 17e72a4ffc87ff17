// One execution of a trial, from its grant to its verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/ledger.h"
#include "config/sweep.h"
#include "driver/fleet.h"
#include "driver/readings.h"
#include "protocol/messages.h"
#include "schedule/cluster.h"

namespace winnow::driver {

struct Worker {
  schedule::Grant grant;
  std::string node_name;
  std::vector<std::int64_t> cpus{};
  Bytes returning = 0;                     // of its folder, once its processes are gone
  std::optional<protocol::Ended> ended{};  // and then its grant is released
};

struct Pruning {
  std::string why;
  /// As they were when it was judged; nothing for a repeat that only went with that one.
  std::vector<double> objectives{};
  double step = 0;
};

struct Attempt {
  AttemptId id;
  Past past;
  Table params;
  Need need;
  std::vector<Worker> workers;
  std::optional<std::int64_t> master_port;
  Seconds started_at;
  Readings readings;
  ConfigId config{};
  std::int64_t repeat = 1;
  std::optional<Pruning> pruning{};
  std::optional<std::int64_t> first_to_fail{};  // a rank
  bool launched = false;                        // only once its start is committed
  bool cancelled = false;
  bool told_to_stop = false;
  bool maybe_signalled = false;  // by whoever signalled the driver
  bool was_held_back = false;    // its output had to wait for the database
  bool lost_reports = false;
  bool dropped_a_name = false;
  bool node_vanished = false;  // a remote one, without notice
  std::string loss{};          // how a node of its was lost

  Worker& worker(std::int64_t rank) { return workers.at(static_cast<std::size_t>(rank)); }
  [[nodiscard]] const Worker& worker(std::int64_t rank) const {
    return workers.at(static_cast<std::size_t>(rank));
  }
};

/// How one of several workers fared, taken alone.
Outcome outcome_of(const protocol::Ended& ended);

/// Once all workers have ended: the end that explains the attempt's, with the usage of them all.
protocol::Ended sum_up(const Attempt& attempt);

/// What the end of its processes means for the attempt and its trial.
AttemptEnded judge(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                   Seconds now);

}  // namespace winnow::driver
