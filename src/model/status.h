// What a running sweep shows of itself, on its own terminal and to other processes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/resume_state.h"

namespace winnow {

struct Progress {
  Counts counts;
  /// This counts queued and new trials. It is unknown if only time ends the search.
  std::optional<std::int64_t> to_start;
  std::optional<Leader> leader;
  std::optional<Seconds> time_left;
};

struct ResourceUsage {
  std::string name;
  double used = 0;
  double total = 0;
};

/// This is what a live view needs from the driver. Its size does not grow with trials or nodes.
struct StatusSummary {
  Counts counts;
  std::optional<std::int64_t> to_start;
  Seconds started_at = 0;
  std::optional<Seconds> ends_at;
  std::vector<ResourceUsage> uses;
  std::map<std::string, std::int64_t> nodes;  // It counts them by state.
  std::vector<std::string> waiting;

  [[nodiscard]] Table json() const;
  static StatusSummary from(const Value& json);
};

struct Failure {
  WorkerId worker;
  std::string node;  // It is empty if the sweep has only this machine.
  Table params;
  std::string why;  // This is the stored detail, such as "exited with code 1".
  std::string tail;
  bool will_retry = false;
};

}  // namespace winnow
