// Turns trials' reports and ends into what is known of their configurations: when one is to be
// stopped early, and its result once its repeats have theirs. It holds only those under way.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/ledger.h"
#include "config/sweep.h"
#include "search/result.h"

namespace winnow::driver {

/// What became of a configuration.
struct Conclusion {
  search::Result result;
  /// Only if all its repeats completed: the first of them, and their means.
  TrialId trial{};
  std::vector<double> objectives{};
};

class Scoreboard {
 public:
  /// Learns the curves in `history`. The sweep must outlive it.
  Scoreboard(const config::Sweep& sweep, std::span<const PastConfig> history);

  /// For one of an earlier run too. Its result is pending unless it is over.
  [[nodiscard]] Conclusion conclude(std::span<const TrialResult> trials) const;

  /// `siblings` are the configuration's trials as the ledger has them.
  void on_start(ConfigId config, TrialId trial, std::span<const TrialResult> siblings);
  /// For a trial that is not queued again.
  Conclusion on_end(ConfigId config, TrialResult result);

  /// One report of the objective.
  struct Sighting {
    double step = 0;
    double value = 0;
    double reduced = 0;
    bool ordinary = false;
  };
  /// Why the trial is to be stopped, with all its repeats, if it is.
  std::optional<std::string> on_report(ConfigId config, TrialId trial, const Sighting& sighting);
  /// Whether another of its repeats was stopped early.
  [[nodiscard]] bool is_pruned(ConfigId config) const { return pruned_.contains(config); }

 private:
  struct Entry {
    std::vector<TrialResult> trials;
    search::Curve curve;  // of whichever repeat is furthest
    std::map<TrialId, search::Curve> own;
  };

  std::optional<search::Cut> judge(Entry& entry, TrialId trial, const Sighting& sighting);

  void replay(const PastConfig& past);

  const config::Sweep& sweep_;
  std::unique_ptr<search::EarlyStop> early_stop_;
  std::map<ConfigId, Entry> open_;
  std::set<ConfigId> pruned_;  // only with repeats, which may still be queued
  bool has_history_;
  bool judged_ordinary_ = false;
  bool judged_tagged_ = false;
};

}  // namespace winnow::driver
