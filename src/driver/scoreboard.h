// Turns trials' reports and ends into what is known of their configurations: when one is to be
// stopped early, and its result once its repeats have theirs. It holds only those under way, and
// the latest that were pruned.
//
// Only a configuration that may still rank sets a bar for others. When one no longer can, those
// that it had beaten, and that pass their test without it, are reprieved: they run again.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "config/sweep.h"
#include "model/trial_store.h"
#include "search/early_stop.h"
#include "search/result.h"

namespace winnow::driver {

/// What became of a configuration.
struct Conclusion {
  search::Result result;
  /// Only if all its repeats completed: the first of them, and their means.
  TrialId trial{};
  std::vector<double> objectives{};
};

/// A pruned configuration that is to run again.
struct Reprieve {
  ConfigId config;
  std::vector<TrialResult> trials;  // They are as they were before it.
};

class Scoreboard {
 public:
  /// Learns the curves in `history` that count. The sweep must outlive it.
  Scoreboard(const config::Sweep& sweep, std::span<const PastConfig> history);

  /// For one of an earlier run too. Its result is pending unless it is over.
  [[nodiscard]] Conclusion conclude(std::span<const TrialResult> trials) const;

  /// `siblings` are the configuration's trials as the ledger has them.
  void on_start(ConfigId config, TrialId trial, std::span<const TrialResult> siblings,
                bool starts_over);
  /// For a trial that is not queued again.
  Conclusion on_end(ConfigId config, TrialResult result);
  /// Takes back an `on_end`.
  void on_requeue(ConfigId config, TrialId trial);

  /// One report of the objective.
  struct Sighting {
    double step = 0;
    double value = 0;
    double reduced = 0;
    LineKind kind = LineKind::kTagged;
    bool has_been_finite = true;
  };
  /// Why the trial is to be stopped, if it is. Unless it has converged, its repeats go with it.
  std::optional<std::string> on_report(ConfigId config, TrialId trial, const Sighting& sighting);
  /// Whether a trial that is stopped has converged, and so is completed instead of pruned.
  [[nodiscard]] bool stops_at_convergence() const;

  /// Whether another of its repeats was stopped early.
  [[nodiscard]] bool is_pruned(ConfigId config) const { return pruned_.contains(config); }

  /// Reprieves those that these curves, which no longer count, had kept pruned.
  void on_departed(std::span<const std::vector<MetricPoint>> curves);
  /// Returns those that were reprieved since the last call.
  std::vector<Reprieve> take_reprieves() { return std::exchange(reprieves_, {}); }

 private:
  struct Entry {
    std::vector<TrialResult> trials;
    search::Curve curve;  // of whichever repeat is furthest
    std::map<TrialId, search::Curve> own;
  };

  Entry& entry_of(ConfigId config);
  std::optional<search::Cut> judge(Entry& entry, TrialId trial, const Sighting& sighting);
  void replay(Entry& entry, const TrialResult& trial);
  void prune(ConfigId config);
  /// Returns the loss that the curve had at each rung.
  std::map<int, double> forget_curve(Entry& entry);
  /// `beaten_by` has the least loss of the withdrawn curves at each rung.
  void reprieve_beaten(const std::map<int, double>& beaten_by);
  void reprieve(ConfigId config);

  const config::Sweep& sweep_;
  std::unique_ptr<search::EarlyStop> early_stop_;
  std::map<ConfigId, Entry> entries_;
  std::set<ConfigId> pruned_;
  std::deque<ConfigId> latest_pruned_;  // Only these can be reprieved.
  std::vector<Reprieve> reprieves_;
  LineKind kind_ = LineKind::kTraining;  // Reports of a lower kind are not judged.
  bool has_completed_ = false;
};

/// See ResumeRequest::find_reprieved.
std::vector<ConfigId> find_reprieved(const config::Sweep& sweep,
                                     std::span<const PastConfig> history,
                                     std::span<const std::vector<MetricPoint>> departed);

}  // namespace winnow::driver
