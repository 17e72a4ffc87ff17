// One execution of a trial, from its grant to the end of its last worker.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "driver/fleet.h"
#include "driver/readings.h"
#include "search/result_tracker.h"

namespace winnow::driver {

struct Worker {
  schedule::Grant grant;
  std::string node_name;
  std::vector<std::int64_t> cpus{};
  Bytes returning = 0;                     // This much of its folder is being copied back.
  std::optional<std::string> loss{};       // It says why its node was lost, if that was.
  bool node_ran_out_of_memory = false;     // That is why.
  std::optional<protocol::Ended> ended{};  // Once it has ended, its grant is released.
  Seconds in_doubt_until = 0;  // Until then, a signal to its node shows that it was cut short.
};

struct Pruning {
  search::StopOrder order;
  /// These are as they were when it was judged. A repeat that only went with that one has none.
  std::vector<double> objectives{};
  double step = 0;
};

/// Once winnow is stopping an attempt, these say what its end will mean. Several can hold at once.
struct Stopping {
  std::optional<Pruning> pruning{};
  bool was_unpruned = false;  // It was being stopped early, but is to run again.
  bool is_cancelled = false;
  bool may_be_signalled = false;  // Whoever signalled its node may have signalled it too.
  bool had_whole_limit = false;   // A time limit or walltime stops it, after all that they gave.
};

/// A locked database holds reports back, and in the end they are dropped.
enum class ReportFlow : std::uint8_t { kFree, kHeldBack, kDropped };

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
  bool is_first_on_node = false;  // No other attempt had ended there when it started.
  ReportFlow report_flow = ReportFlow::kFree;
  std::optional<Stopping> stopping{};
  std::optional<std::int64_t> first_rank_to_fail{};
  bool is_in_space = true;  // After an edit that leaves it out, the search hears no more of it.
  /// An adopted attempt repeats its reports. This many of the first objective were judged before.
  std::optional<std::int64_t> adopted_after{};
  bool node_vanished = false;  // A remote node of its was lost without notice.
  // Another attempt has run there at some time.
  bool has_shared_node = false;
  bool has_shared_gpu = false;
  bool has_shared_gpu_time = false;  // That was winnow's choice, on a device that they use.

  /// Marks it as stopping, if it is not yet.
  Stopping& stop() { return stopping ? *stopping : stopping.emplace(); }
  [[nodiscard]] bool is(bool Stopping::* fact) const { return stopping && (*stopping).*fact; }
  [[nodiscard]] const Pruning* pruning() const {
    return stopping && stopping->pruning ? &*stopping->pruning : nullptr;
  }

  [[nodiscard]] bool is_pausing() const {
    return pruning() != nullptr && pruning()->order.is_pause;
  }

  Worker& worker(std::int64_t rank) { return workers.at(static_cast<std::size_t>(rank)); }
  [[nodiscard]] const Worker& worker(std::int64_t rank) const {
    return workers.at(static_cast<std::size_t>(rank));
  }
};

}  // namespace winnow::driver
