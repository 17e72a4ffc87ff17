// Turns trials' reports and ends into what is known of their configurations: when one is to be
// stopped early, and its result once its repeats have theirs. It holds only the configurations that
// are under way, and the latest that were pruned.
//
// Only a configuration that may still rank sets a bar for others. When one no longer can, those
// that it had beaten, and that pass their test without it, are unpruned: they run again.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/objective.h"
#include "model/repeats.h"
#include "search/early_stop.h"
#include "search/result.h"
#include "search/settings.h"

namespace winnow::search {

/// These are the parts of a sweep that decide what runs. They must outlive whoever is given this.
struct SearchSpec {
  const space::Space& space;
  const Settings& settings;
  std::span<const Objective> objectives;
  const std::optional<EarlyStopSettings>& early_stop;

  /// Returns whether a Planner decides what stops, in place of a rule.
  [[nodiscard]] bool is_planned() const { return early_stop && early_stop->rule == Rule::kAuto; }
};

struct ObjectiveReport {
  double step = 0;
  double value = 0;
  double reduced = 0;  // This would be the trial's result if it ended here.
  LineKind kind = LineKind::kTagged;
  bool has_been_finite = true;
  bool states_step = true;                      // If not, its step is its number.
  std::vector<std::optional<double>> others{};  // These are the other objectives, reduced so far.
};

struct StopOrder {
  std::string why;
  /// A converged trial counts as completed. Any other is pruned, together with its repeats.
  bool has_converged = false;
  bool is_pause = false;  // It may be taken up again, so all that it still reports counts.
};

struct ConfigResult {
  Result result;
  // Once all its repeats have completed and meet the requirement, these are the first of them and
  // their means.
  TrialId trial{};
  std::vector<double> objectives{};
};

class ResultTracker {
 public:
  /// Learns the curves in `history` that count.
  ResultTracker(SearchSpec spec, std::span<const PastConfig> history);

  /// Returns a pending result unless the configuration with these trials is over. If it
  /// `lacks_none`, repeats that have not ended are left out.
  [[nodiscard]] ConfigResult result_of(const Table& params, std::span<const TrialResult> trials,
                                       bool lacks_none = false) const;

  /// `config` has the trials that the store knows of.
  void on_start(const PastConfig& config, TrialId trial, std::int64_t repeat, bool starts_over);
  std::optional<StopOrder> on_report(ConfigId config, TrialId trial, const ObjectiveReport& report);
  ConfigResult on_end(ConfigId config, const Table& params, TrialResult result);
  /// Takes back an `on_end`.
  void on_requeue(ConfigId config, TrialId trial);
  /// Forgets the reports of a running trial, which have turned out not to count.
  void on_void(ConfigId config);
  /// Unprunes the configurations that these curves, which no longer count, had kept pruned.
  void on_departed(std::span<const std::vector<MetricPoint>> curves);

  [[nodiscard]] bool is_pruned(ConfigId config) const { return pruned_.contains(config); }
  /// Returns null unless the configuration has repeats, and is under way or lately pruned.
  [[nodiscard]] const Table* params_of(ConfigId config) const;
  /// Returns the trials of a configuration that is under way.
  [[nodiscard]] std::span<const TrialResult> trials_of(ConfigId config) const;
  /// Returns the configurations that were unpruned since the last call, as they were before that.
  std::vector<PastConfig> take_unpruned() { return std::exchange(unpruned_, {}); }

 private:
  struct Entry {
    std::vector<TrialResult> trials;
    std::optional<Table> params;
    Curve curve;  // It follows whichever repeat is furthest.
    std::map<TrialId, Curve> own_curves;
  };

  [[nodiscard]] bool stops_at_convergence() const;
  Entry& entry_of(ConfigId config);
  std::optional<Cut> judge(Entry& entry, TrialId trial, const ObjectiveReport& report);
  void replay(Entry& entry, const TrialResult& trial);
  void prune(ConfigId config);
  /// Returns the loss that the curve had at each rung.
  std::map<int, double> forget_curve(Entry& entry);
  /// `beaten_by` has the least loss of the withdrawn curves at each rung.
  void unprune_beaten(const std::map<int, double>& beaten_by);
  void unprune(ConfigId config);

  SearchSpec spec_;
  std::unique_ptr<EarlyStop> early_stop_;
  std::unordered_map<ConfigId, Entry> entries_;
  std::set<ConfigId> pruned_;
  std::deque<ConfigId> latest_pruned_;  // Only these can be unpruned.
  std::vector<PastConfig> unpruned_;
  LineKind kind_ = LineKind::kFallback;  // Reports of a lower kind are not judged.
  bool has_completed_ = false;
  ConfigId baseline_;  // It is never stopped.
};

/// Returns the configurations in `history` that only the `departed` curves had kept pruned.
std::vector<ConfigId> find_unpruned(SearchSpec spec, std::span<const PastConfig> history,
                                    std::span<const std::vector<MetricPoint>> departed);

}  // namespace winnow::search
