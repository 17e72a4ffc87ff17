// Decides what runs next and what is stopped early. It is the driver's one view of the search, and
// needs no driver, store or process: a benchmark can call it in a plain loop.
//
// A stopped trial that is to run again comes first, then repeats, then new configurations. With
// early stopping of type `auto`, a Planner says whether a slot goes to a new configuration or to a
// stopped trial, and a configuration's other repeats wait until its first has completed.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <variant>

#include "model/trial_store.h"
#include "search/async_planner.h"
#include "search/curve_log.h"
#include "search/race_scheduler.h"
#include "search/result_tracker.h"
#include "search/search.h"

namespace winnow::search {

/// A trial is chosen to run. Its ids are 0 until `on_start` gives it those that it lacks.
struct Choice {
  PastConfig config;
  std::int64_t repeat = 1;
  TrialId trial{};
  Digest key{};
  std::int64_t draw = 0;  // It numbers the search's own proposals, and is 0 for any other.
};

/// A trial that was stopped early is to run again, as a new attempt.
struct ResumeTrial {
  TrialId trial;
  bool has_ended = true;     // If not, an order to stop it is taken back.
  bool starts_over = true;   // If not, it keeps its folder and its reports.
  bool was_planned = false;  // If not, the trial that had beaten it no longer counts.
};

/// A running trial is to stop for now.
struct PauseTrial {
  TrialId trial;
  std::string why;
};

enum class Wait : std::uint8_t {
  kForResults,  // Nothing is left to start, unless a result changes that.
  kForModel,    // The executor has a job to run first.
  kAskAgain,    // A slice of a long scan is over.
};

class TrialScheduler {
 public:
  /// Without a store, it remembers every configuration that it has chosen.
  explicit TrialScheduler(SearchSpec spec, const ResumeState& resume_state = {},
                          std::span<const PastConfig> history = {}, ConfigLookup* store = nullptr,
                          Executor executor = {});
  TrialScheduler(const TrialScheduler&) = delete;
  TrialScheduler& operator=(const TrialScheduler&) = delete;

  /// `elapsed` counts from the start of this run.
  void on_time(Seconds elapsed) { now_ = elapsed; }

  /// Each choice must reach `on_start` or `discard`. If the store throws, nothing is lost.
  std::variant<Choice, ResumeTrial, Wait> next();
  /// Returns what `next` would, if that is a trial to resume. A caller without a free slot uses it.
  std::optional<ResumeTrial> next_resumed();
  /// Ask after reports, and whenever the executor has run a job.
  std::optional<PauseTrial> next_paused();
  /// Gives back a repeat whose configuration has been pruned since it was chosen.
  void discard(const Choice& repeat) { chosen_repeats_.erase({repeat.config.id, repeat.repeat}); }

  /// Announces an attempt, also of a trial that was queued. Returns the record of a new trial.
  std::optional<TrialAdmitted> on_start(Choice& choice, bool starts_over = false);
  std::optional<StopOrder> on_report(ConfigId config, TrialId trial, const ObjectiveReport& report);
  /// Takes the result of a trial that is not queued again.
  ConfigResult on_end(ConfigId config, const Table& params, TrialResult result);
  /// Takes back an `on_end`.
  void on_requeue(ConfigId config, const Table& params, TrialId trial);
  /// Forgets the reports of a running trial, which have turned out not to count.
  void on_void(ConfigId config);
  /// Returns what else the store should record.
  std::vector<Change> take_changes();
  /// Says that the store now has every record that `on_start` has returned.
  void on_recorded();

  [[nodiscard]] bool is_pruned(ConfigId config) const { return results_.is_pruned(config); }
  /// Counts the trials that are yet to be made. Returns nothing if that cannot be known.
  [[nodiscard]] std::optional<std::int64_t> new_trials_left() const;
  /// Returns whether it has found that nothing more fits the budget of trainings, or is worth it.
  [[nodiscard]] bool is_over() const {
    return !race_ && (planner_ || spec_.settings.trainings) && new_trials_left() == 0;
  }
  [[nodiscard]] const Search& search() const { return search_; }

 private:
  struct Running {
    Table params;
    Digest key;
    std::set<TrialId> trials{};
    bool is_judged = true;  // It is not once it has been told to stop, or a repeat has completed.
  };

  void learn(std::span<const PastConfig> history);
  void observe(const Table& params, Result result);
  [[nodiscard]] Result result_for_planner(const Table& params, std::span<const TrialResult> trials,
                                          Result result) const;
  [[nodiscard]] PlanRequest situation() const;
  [[nodiscard]] bool has_trainings_left() const;
  std::optional<Wait> plan_slot();
  void add_missing_repeats(ConfigId config, std::span<const TrialResult> trials);
  Choice choose_repeat();
  /// Sets `known` if the store has the configuration, even as a discarded one.
  bool has_tried(const Digest& key, std::optional<KnownConfig>& known);
  std::optional<Choice> choose_new();
  void drop_repeats(ConfigId config);
  void collect_unpruned();

  SearchSpec spec_;
  ConfigLookup* store_;
  Search search_;
  ResultTracker results_;
  std::optional<CurveLog> curves_;  // Only early stopping and a budget of time need it.
  std::optional<AsyncPlanner> planner_;
  std::optional<RaceScheduler> race_;
  std::map<ConfigId, Running> running_;  // Only a planner needs these.
  std::deque<PauseTrial> to_pause_;
  bool may_draw_ = false;  // The planner has given the next slot to a new configuration.
  Seconds time_spent_;     // Earlier runs took this long.
  Seconds now_ = 0;
  TrialId last_trial_;
  ConfigId last_config_;
  std::deque<ResumeTrial> to_resume_;
  std::set<PendingRepeat> pending_repeats_;
  std::set<PendingRepeat> chosen_repeats_;  // `next` has returned these, which have yet to start.
  std::int64_t draws_ = 0;
  std::map<std::int64_t, std::string> cursors_;  // Each draw that has yet to start has one.
  std::string cursor_;
  std::set<Digest> unrecorded_;  // The store does not know these chosen configurations yet.
  std::vector<Digest> started_;  // These are those of them that it is about to know.
};

}  // namespace winnow::search
