// What a running driver has to tell its user.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/trial_store.h"

namespace winnow {

struct Progress {
  Counts counts;
  std::optional<std::int64_t> to_start;  // queued or new; nothing if only time ends the search
  std::optional<Leader> leader;
  std::optional<Seconds> time_left;
};

/// What a live view needs from the driver. Its size does not grow with trials or nodes.
struct StatusSummary {
  struct Use {
    std::string name;
    double used = 0;
    double total = 0;
  };

  Counts counts;
  std::optional<std::int64_t> to_start;
  Seconds started_at = 0;
  std::optional<Seconds> ends_at;
  std::vector<Use> uses;
  std::map<std::string, std::int64_t> nodes;  // by state
  std::vector<std::string> waiting;

  [[nodiscard]] Table json() const;
  static StatusSummary from(const Value& json);
};

/// In a driver's status, this follows the gist and starts the part that can be long.
inline constexpr std::string_view kAfterGist = R"(, "nodes": [)";

struct Failure {
  WorkerId worker;
  std::string node;  // empty for the only one
  Table params;
  std::string why;  // "exited with code 1"
  std::string tail;
  bool will_retry = false;
};

class Observer {
 public:
  virtual ~Observer() = default;

  /// One line for the user, safe to print.
  virtual void notice(const std::string& line) = 0;
  /// One line for winnow's own log only.
  virtual void trace(const std::string& line) = 0;
  virtual void failure(const Failure& failure) = 0;
  /// A JSON object of the `gist`, and of the `nodes` and `waiting` that `status` shows, replacing
  /// the last.
  virtual void status(std::string json) = 0;
};

}  // namespace winnow
