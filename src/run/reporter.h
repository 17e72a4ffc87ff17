// Passes on what a driver says: to the console, to winnow.log, and to other processes' `status`.
//
// Every wait goes to `status`, and to the log when its reason changes. One that the end of a
// running trial will not resolve is also printed, once.
#pragma once

#include <map>
#include <set>
#include <string>

#include "driver/ports.h"
#include "run/run_log.h"
#include "run/status_file.h"
#include "store/sweep_lock.h"
#include "terminal/console.h"

namespace winnow::run {

class Reporter final : public driver::Observer {
 public:
  struct Outputs {
    terminal::Console& console;
    RunLog& log;
    store::SweepLock& lock;
  };

  Reporter(const config::Sweep& sweep, Seconds started_at, Outputs outputs)
      : sweep_(sweep), outputs_(outputs), status_file_(sweep, started_at) {}

  void on_notice(const driver::Notice& notice) override;
  void on_failure(const Failure& failure) override;
  void on_example(const protocol::MetricExample& example) override;
  void on_shutdown(const driver::ExitStatus& status, bool is_draining,
                   std::int64_t running) override;
  void on_status(const driver::Status& status) override;

  /// Writes to the console and to the log.
  void print(const std::string& line);
  /// Writes the latest status for other processes. Returns false if they have it already.
  bool publish();
  [[nodiscard]] const StatusSummary& summary() const { return status_file_.summary(); }

 private:
  void print_warning(const std::string& line, bool is_of_a_trial);
  void print_waits(const driver::Status& status);

  const config::Sweep& sweep_;
  Outputs outputs_;
  StatusFile status_file_;
  bool is_published_ = true;
  std::int64_t warnings_ = 0;
  std::set<std::string> node_warnings_;
  /// For each metric, this has the highest kind of line that was shown, and its settings.
  std::map<std::string, std::pair<LineKind, std::set<std::string>>> examples_;
  std::pair<std::string, const schedule::Shape*> logged_wait_;
  /// Each reason that was printed has the time when it last held, or kNever while it does.
  std::map<std::string, Seconds> printed_waits_;
  std::set<std::pair<std::string, std::string>> skipped_gpus_;
};

}  // namespace winnow::run
