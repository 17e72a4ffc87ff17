// One execution of a trial, from its grant to its verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "config/sweep.h"
#include "driver/fleet.h"
#include "driver/readings.h"
#include "model/trial_store.h"
#include "protocol/messages.h"
#include "schedule/cluster.h"

namespace winnow::driver {

struct Worker {
  schedule::Grant grant;
  std::string node_name;
  std::vector<std::int64_t> cpus{};
  Bytes returning = 0;                     // of its folder, once its processes are gone
  std::optional<protocol::Ended> ended{};  // and then its grant is released
  Seconds in_doubt_until = 0;  // Until then, a signal to its node shows that it was cut short.
};

struct Pruning {
  std::string why;
  /// As they were when it was judged; nothing for a repeat that only went with that one.
  std::vector<double> objectives{};
  double step = 0;
  bool has_converged = false;  // So it is completed.
};

struct Attempt {
  AttemptId id;
  AttemptCounts past;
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
  bool has_reported_before = false;  // An earlier attempt has points of an objective.
  bool is_reprieved = false;         // It was being stopped early, but is to run again.
  bool is_first_on_node = false;     // No other attempt had ended there when it started.
  bool had_whole_limit = false;  // A time limit or walltime stopped it, after all that they gave.
  bool node_vanished = false;    // a remote one, without notice
  std::string loss{};            // how a node of its was lost

  Worker& worker(std::int64_t rank) { return workers.at(static_cast<std::size_t>(rank)); }
  [[nodiscard]] const Worker& worker(std::int64_t rank) const {
    return workers.at(static_cast<std::size_t>(rank));
  }
};

/// How one of several workers fared, taken alone.
Outcome outcome_of(const protocol::Ended& ended);

/// Once all workers have ended: the end that explains the attempt's, with the usage of them all.
protocol::Ended sum_up(const Attempt& attempt);

struct Judgement {
  AttemptEnded ended;
  bool must_start_over = false;
  /// A signal to the whole job may have ended it, which would show a moment later.
  bool is_in_doubt = false;
};

/// What the end of its processes means for the attempt and its trial.
Judgement judge(const Attempt& attempt, const protocol::Ended& ended, const config::Sweep& sweep,
                const Precedent& precedent, Seconds now);

}  // namespace winnow::driver
