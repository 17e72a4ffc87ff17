// Decides which trial goes next, and where. Queued trials come first, then repeats, then new
// configurations.
//
// Nothing is made ahead: with one shape, the next configuration is drawn only when there is room
// for it. With several, up to 64 wait in line, so that small ones can fill gaps, and the oldest
// reserves a placement so that it cannot starve. Those in line are not trials yet, and are not
// stored.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/fleet.h"
#include "driver/ports.h"
#include "model/trial_store.h"
#include "schedule/scaling.h"
#include "search/search.h"

namespace winnow::driver {

struct Candidate {
  std::int64_t turn = 0;  // its place in line
  Table params{};
  Need need{};
  std::optional<ConfigId> config{};  // unless it is new; a discarded one keeps its id
  std::int64_t repeat = 1;
  std::vector<TrialResult>
      siblings{};  // its configuration's trials, if an earlier run may have some
  // For a queued trial:
  std::optional<TrialId> trial{};
  AttemptCounts past{};
  EarlierReports earlier{};
  // For a new one:
  Digest key{};
  bool from_search = false;
};

struct Pick {
  Candidate candidate;
  schedule::Placement placement;  // empty if the pools could never hold it
};

/// A method that throws StoreLocked has lost nothing, and may be called again.
class Admission {
 public:
  Admission(const config::Sweep& sweep, const ResumeState& resume_state, const Ports& ports,
            Fleet& fleet);

  /// The caller must `admit` or `put_back` the candidate.
  std::optional<Pick> next();
  /// Whether the last `next` gave nothing only because the search needs another slice of time.
  [[nodiscard]] bool is_searching() const { return searching_; }
  [[nodiscard]] const search::Search& search() const { return search_; }
  void observe(const Table& params, search::Result result) {
    search_.observe(params, std::move(result));
  }
  /// Forgets those of its repeats that are not trials yet.
  void drop_repeats(ConfigId config);
  /// Notes the repeats that an earlier run dropped, if it pruned this configuration.
  void note_dropped_repeats(const PastConfig& past);
  /// Takes back `drop_repeats`.
  void restore_repeats(ConfigId config);
  /// Gives the candidate a trial id, and a configuration's. Returns what to record if it had none.
  std::optional<TrialAdmitted> admit(Candidate& candidate);
  void put_back(Candidate candidate);

  /// The trial is queued as of the next commit.
  void requeue(TrialId trial);
  /// The same, but it is not drawn before that time.
  void requeue_at(TrialId trial, Seconds time);
  /// Lets go of the trials whose time has come. False if there were none.
  bool release_delayed(Seconds now);
  [[nodiscard]] Seconds next_release() const {
    return releases_.empty() ? kNever : releases_.begin()->first;
  }
  [[nodiscard]] std::int64_t delayed() const { return std::ssize(delayed_); }
  /// Keeps back the trials that earlier runs left queued, or lets them go.
  void hold_earlier(bool held);
  /// Takes a queued trial out of line. False if it is not there.
  bool withdraw(TrialId trial);
  [[nodiscard]] bool awaits_commit() const { return !requeued_.empty(); }
  /// All that was admitted, requeued or withdrawn is now in the ledger.
  void on_commit();

  /// Trials that are yet to be admitted. Nothing if only time ends the search.
  [[nodiscard]] std::optional<std::int64_t> new_left() const;
  /// That of the oldest in line. Until a node is ready there is no line, and any shape stands for
  /// all.
  [[nodiscard]] std::optional<ShapeId> next_shape() const;
  /// The workers of the next `trials` trials. Those beyond the line are taken to be like those in
  /// it.
  [[nodiscard]] schedule::Demand demand(double trials) const;

 private:
  [[nodiscard]] bool may_draw() const;
  std::optional<Pick> place_from_line();
  bool extend_line();
  void end_delay(TrialId trial);
  std::optional<Candidate> draw_queued();
  std::optional<Candidate> draw_repeat();
  std::optional<Candidate> draw_new();

  TrialStore& store_;
  Fleet& fleet_;
  search::Search search_;
  bool endless_;
  bool adaptive_;
  std::int64_t repeats_;
  /// The repeats from `next` on of a configuration that this run has begun.
  struct Begun {
    ConfigId config;
    Table params;
    std::int64_t next = 2;
  };
  std::deque<Begun> begun_;
  std::deque<PendingRepeat> pending_repeats_;  // by earlier runs
  std::int64_t repeats_left_ = 0;              // in those two, in line, or picked
  std::map<ConfigId, std::vector<std::int64_t>> dropped_repeats_;
  std::map<TrialId, Seconds> delayed_;
  std::set<std::pair<Seconds, TrialId>> releases_;
  bool searching_ = false;
  TrialId last_earlier_;
  bool holding_earlier_ = false;
  TrialId last_trial_;
  ConfigId last_config_;
  std::string cursor_;
  std::int64_t turns_ = 0;
  std::deque<Candidate> line_;

  // What the ledger does not know yet.
  std::map<std::int64_t, std::string> cursors_;  // of those drawn and not admitted, by turn
  std::set<Digest> drawn_;
  std::vector<Digest> admitted_;
  std::set<TrialId> taken_;  // it calls them queued
  std::vector<TrialId> settled_;
  std::set<TrialId> requeued_;

  std::optional<TrialId> queued_after_;  // where to look for the next queued trial, if any is left
};

}  // namespace winnow::driver
