// The state that the parts of a driver share. Each member keeps its own invariants.
#pragma once

#include <memory>
#include <set>

#include "driver/backoff.h"
#include "driver/claims.h"
#include "driver/crowding.h"
#include "driver/gpu_packing.h"
#include "driver/project_use.h"
#include "driver/provisioner.h"
#include "driver/shutdown.h"
#include "driver/trial_table.h"

namespace winnow::driver {

/// An earlier run's trials may still be alive somewhere.
struct EarlierLease {
  std::string lock;  // They are gone once a host is ready that names this, unless it is empty.
  Seconds expires_at = 0;
  std::string holder{};  // This host may still hold them, to be adopted.
};

struct Start {
  ResumeState resume_state;
  std::string directory;  // It is absolute.
  std::string trials_lock;
  Seconds time = 0;  // The run's limits count from then.
  std::vector<EarlierLease> earlier_leases{};
  std::vector<PastConfig> history{};  // An adaptive search and early stopping learn from it.
  std::optional<protocol::Project> project{};
  SourceDigests source{};
  std::int64_t short_trials_to_send_ahead = 20;  // See SendAhead.
};

struct DriverState {
  DriverState(const config::Sweep& definition, const Start& start, Ports effects);
  DriverState(const DriverState&) = delete;
  DriverState& operator=(const DriverState&) = delete;

  void set_time(Seconds time) {
    now = time;
    scheduler->on_time(time - started_at);
  }
  void notify(const Notice& notice) const { ports.observer.on_notice(notice); }
  void add_event(TrialEvent::Kind kind, const Attempt& attempt, const AttemptEnded* end = nullptr);
  void begin_shutdown(const ExitStatus& status, ShutdownPhase phase = ShutdownPhase::kTerminate);
  void on_store_error(const StoreError& error);
  /// Ends the run if the disk is full.
  bool disk_is_full();
  void release(const schedule::Grant& grant);
  /// Makes the candidate a Drawn trial, unless it is one.
  TrialId make_trial(Candidate& candidate);
  [[nodiscard]] std::shared_ptr<Attempt> make_attempt(Candidate candidate,
                                                      schedule::Placement placement,
                                                      Seconds time) const;
  /// Queues a trial again that the store has in a final state.
  void reopen(TrialId trial, State state, bool starts_over);
  void resume(const search::ResumeTrial& order);
  /// Carries out all that the scheduler has decided to resume.
  void resume_all();

  [[nodiscard]] const std::string& name_of(NodeId node) const {
    return fleet.member(node).offer.name;
  }
  [[nodiscard]] std::int64_t running() const { return trials.counts()[State::kRunning]; }
  /// Counts the trials that hold resources.
  [[nodiscard]] std::int64_t in_flight() const { return running() + claims.count(); }
  [[nodiscard]] bool has_trials_to_start() const {
    return trials.counts()[State::kQueued] > parked || scheduler->new_trials_left() != 0;
  }
  [[nodiscard]] bool is_at_jobs_limit(std::int64_t more = 0) const {
    return sweep.limits.jobs && in_flight() + more >= *sweep.limits.jobs;
  }

  const config::Sweep& sweep;
  Ports ports;
  Seconds started_at;
  Seconds now;  // This is the time of the latest event or pass.
  Fleet fleet;
  Provisioner provisioner;
  Claims claims;
  WriteBatch batch;
  ProjectUse project_use;
  GpuPacking packing{fleet, batch};
  Crowding crowding{fleet};
  TrialTable trials;
  std::unique_ptr<search::TrialScheduler> scheduler;
  AdmissionBackoff backoff;
  Shutdown shutdown;
  std::set<TrialId> cancel_requests;
  // ResumeState explains these.
  std::int64_t parked;
  std::int64_t completed_outside;
  std::vector<TrialEvent> events;  // These are told once nothing urgent is left to commit.
};

inline search::SearchSpec search_spec(const config::Sweep& sweep) {
  return {sweep.space, sweep.search, sweep.objectives, sweep.early_stop};
}

}  // namespace winnow::driver
