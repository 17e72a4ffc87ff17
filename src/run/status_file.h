// Serializes a driver's status for other processes. Only the nodes that have changed are done anew.
#pragma once

#include <string>
#include <vector>

#include "run/wait_messages.h"

namespace winnow::run {

class StatusFile {
 public:
  StatusFile(const config::Sweep& sweep, Seconds started_at) : sweep_(sweep) {
    summary_.started_at = started_at;
  }

  /// It must be given every status in turn.
  void update(const driver::Status& status);

  /// Returns a message for each of the status's waits.
  [[nodiscard]] const std::vector<WaitMessage>& waits() const { return waits_; }
  [[nodiscard]] const StatusSummary& summary() const { return summary_; }
  /// Returns the `waiting` of `status --json` as one line, and then a line for each of its `nodes`.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void summarize(const driver::Status& status);

  const config::Sweep& sweep_;
  std::vector<WaitMessage> waits_;
  StatusSummary summary_;
  std::vector<std::string> node_lines_;  // A node that is not shown has an empty one.
  std::string text_;
};

}  // namespace winnow::run
