// Tells whether a trial is in the middle of saving, from the files that it has open for writing.
//
// Scripts report a value and then save, so that is when early stopping would cut in. A file that
// stays open across a report is a log. Any other is a save, until it is closed or stops growing.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "base/units.h"

namespace winnow::agent {

class SaveWatch {
 public:
  /// A file that has not grown for `stall_timeout` is not waited for.
  SaveWatch(Seconds started_at, Seconds stall_timeout);

  void on_report(Seconds now);
  /// Notes which files are open. Call it when `due`.
  void scan(std::span<const pid_t> processes, Seconds now);
  [[nodiscard]] Seconds due() const { return due_; }

  /// Starts waiting for a moment at which to stop the trial. Scans are due often from now on.
  void begin_waiting(Seconds now);
  /// Returns whether the last scan found no save, and none is expected.
  [[nodiscard]] bool can_stop(Seconds now) const;

 private:
  struct File {
    Seconds opened_at = 0;
    Seconds grew_at = 0;
    std::int64_t position = 0;
    bool is_log = false;
  };

  [[nodiscard]] bool is_saving(Seconds now) const;

  Seconds started_at_;
  Seconds stall_timeout_;
  Seconds due_;
  std::map<std::string, File> files_;
  Seconds waiting_since_ = kNever;
  Seconds save_expected_until_ = 0;
  bool reported_while_waiting_ = false;
};

}  // namespace winnow::agent
