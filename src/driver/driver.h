// Runs one sweep, as a state machine. It reads no clock and makes no system call: events and the
// time come in, and effects go out through the ports. So the same code runs under a simulator.
//
// Handlers only take note. After any of them, call `advance`, which does what has become due for
// all of them at once. An attempt is launched only after its start is committed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/request.h"
#include "driver/admission.h"
#include "driver/journal.h"
#include "driver/launcher.h"
#include "driver/status_board.h"
#include "driver/tally.h"

namespace winnow::driver {

class Agents {
 public:
  virtual ~Agents() = default;

  virtual void send(NodeId node, const protocol::ToAgent& message) = 0;
  /// While held back, their messages wait, and in the end their trials' output does too.
  virtual void hold_back(bool held) = 0;
};

struct Ports {
  Ledger& ledger;
  Agents& agents;
  Observer& observer;
};

struct Start {
  Standing standing;
  std::string directory;  // absolute
  std::string trials_lock;
  Seconds time = 0;  // of the invocation, from which its limits count
};

class Driver {
 public:
  /// The sweep and the ports must outlive it.
  Driver(const config::Sweep& sweep, const Start& start, Ports ports);

  /// For a new node, or a lost one that is back.
  void on_joined(NodeId node, config::Offer offer, Seconds now);
  void on_message(NodeId node, protocol::ToDriver message, Seconds now);
  /// Its trials have ended, or will have before any node that could run them is ready again.
  void on_lost(NodeId node, const std::string& why, Seconds now);
  void on_request(const StopRequest& request);
  /// Starts no more trials, and interrupts those that run.
  void stop(Verdict verdict);
  /// Ends the wait for interrupted trials: first by killing them, then by leaving them to die.
  void hurry();

  /// Returns when to call it again if nothing else happens.
  Seconds advance(Seconds now);

  /// Set once the run is over.
  [[nodiscard]] const std::optional<Verdict>& verdict() const { return verdict_; }
  [[nodiscard]] Progress progress(Seconds now) const;

 private:
  enum class Urgency : std::uint8_t { kNone, kDrain, kTerminate, kKill, kLeave };

  void on(const protocol::ClaimAnswer& answer, Seconds now);
  void on(const protocol::Placed& placed, Seconds now);
  void on(const protocol::Reported& reported, Seconds now);
  void on(const protocol::Warning& warning);
  void on(const protocol::Ended& ended, Seconds now);
  Attempt* find(AttemptId id);

  void hold_back(bool held);
  bool work(Seconds now);
  bool admit(Seconds now);
  TrialId enrol(Candidate& candidate);
  void start(Pick pick, Seconds now);
  void reject(Candidate candidate, Seconds now);
  void give_up_claim(Pick pick);
  void cancel(TrialId trial, Seconds now);
  void commit(Seconds now);
  void record_time(Seconds now);

  void halt(Verdict verdict, Urgency urgency);
  void fail_store(const StoreError& error);
  bool disk_is_full();
  void stop_attempts(Seconds now);
  void conclude(Seconds now);
  [[nodiscard]] Verdict final_verdict(Seconds now) const;
  [[nodiscard]] bool has_trials_to_start() const;
  [[nodiscard]] bool is_at_jobs_limit() const;

  const config::Sweep& sweep_;
  Ports ports_;
  std::string trials_lock_;
  Seconds started_at_;
  Fleet fleet_;
  Admission admission_;
  Launcher launcher_;
  Journal journal_;
  StopRules rules_;
  Tally tally_;
  StatusBoard board_;

  std::map<TrialId, Attempt> attempts_;
  std::map<std::int64_t, Pick> claims_;  // waiting for their GPUs, by ticket
  std::int64_t tickets_ = 0;
  std::vector<protocol::Launch> unlaunched_;
  std::set<TrialId> reporting_;  // have readings to drain
  std::set<TrialId> to_cancel_;
  Seconds time_recorded_at_;
  int warnings_ = 0;
  bool holding_back_ = false;

  std::optional<Verdict> halt_;
  Urgency urgency_ = Urgency::kNone;
  Urgency urgency_applied_ = Urgency::kNone;
  bool store_failed_ = false;
  bool may_use_reserve_ = false;
  std::optional<Verdict> verdict_;
};

}  // namespace winnow::driver
