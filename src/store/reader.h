// Reads a sweep's database, whether or not a driver is running it, and from any host. It changes
// nothing. Its methods throw StoreError.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/trial_store.h"
#include "store/resume_plan.h"
#include "store/sweep_lock.h"

namespace winnow::store {

struct CurvePoint;
struct Effort;
struct LiveSnapshot;
struct ReportData;
struct TrialDetails;

/// Takes the answer to a query, row by row.
class RowSink {
 public:
  virtual ~RowSink() = default;

  virtual void start(const std::vector<std::string>& columns) = 0;
  virtual void add(const List& row) = 0;
};

struct Overview {
  RunMetadata metadata;
  Counts counts;                          // Without a live driver, none is running.
  std::optional<std::int64_t> unstarted;  // It is unknown if only time ends the search.
};

struct RunEnd {
  int exit_code = 0;
  std::string summary;
};

struct Ranked {
  ConfigId config;
  std::vector<TrialId> trials;
  Table params;
  Table metrics;  // These are the latest, and with repeats their means.
  struct Score {
    std::string metric;
    double mean = 0;
    std::optional<double> deviation;  // Only repeats have one.
    std::optional<double> gain{};     // It is this much better than the baseline.
  };
  std::vector<Score> objectives;
  bool in_space = true;
  bool is_baseline = false;
  /// This is how it fared in a race.
  struct Confirmation {
    Standing::Verdict verdict = Standing::Verdict::kFailed;
    std::vector<TrialId> trials;
    std::optional<Interval> value;
    bool ignores_seeds = false;
    // Only the leader has these.
    std::optional<Interval> gain;
    std::vector<TrialId> level_with;  // These are their first trials.
  };
  std::optional<Confirmation> confirmation{};
};

/// This selects rows of `results`. `where` and `sort` may also name columns that only `trials` has.
struct Selection {
  std::optional<std::string> where{};
  std::optional<std::string> sort{};  // A "-" before the column's name sorts descending.
  std::optional<std::int64_t> limit{};
  std::optional<TrialId> only{};
};

class Reader {
 public:
  explicit Reader(SweepPaths paths);
  /// The sweep's driver uses this one. Unless it `waits`, it throws StoreLocked at a lock.
  explicit Reader(const SweepLock& lock, bool waits = true);
  ~Reader();
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] const SweepPaths& paths() const { return paths_; }
  /// Returns the driver that was alive when this reader was made.
  [[nodiscard]] const std::optional<DriverInfo>& driver() const { return driver_; }

  Overview overview();
  ResumePlan resume_plan(const ResumeRequest& request);
  std::optional<KnownConfig> find(const Digest& key);
  /// Returns the best first, and the earlier of equals. Several objectives rank front by front.
  /// Without a count it returns the best one, or the whole Pareto set. Only `with_outside` lets in
  /// those that an edit has left outside the space. The entrants of a finished race come first.
  std::vector<Ranked> best(std::optional<std::int64_t> count = std::nullopt,
                           bool with_outside = false);
  /// Returns the best of those outside the space, if its first objective beats that of all in it.
  std::optional<Ranked> better_outside();
  /// Returns the latest `most` configurations and the best of the earlier ones, without curves.
  std::vector<PastConfig> history(const Objective& objective, std::int64_t most);
  /// Returns nothing if the last run has not recorded its end.
  std::optional<RunEnd> last_end();
  /// Returns what the last search saved of its definition, or null.
  Value saved_sweep();
  /// Returns the trial as docs/commands.md gives it for `show --json`, but without `command` and
  /// `reproduce`. Throws InputError if there is no such trial.
  Value trial(TrialId id);

  /// Returns those of the trials whose files are not worth keeping beside those of the `best` first
  /// configurations: they had finished by that time, and can no longer come to rank.
  std::vector<TrialId> outside_best(std::span<const TrialId> trials, std::int64_t best,
                                    Seconds finished_by);
  /// Returns the last few trials that have completed or were pruned.
  std::vector<TrialId> latest_with_results(std::int64_t most);
  std::vector<Overwrite> overwrites();

  LiveSnapshot snapshot();
  /// Without a live driver, no trial is running.
  ReportData report_data(bool with_spans);
  Effort effort();
  std::vector<TrialDetails> details(std::span<const TrialId> trials);
  /// Returns each trial's last finite point that is not past the step. Without one, both are NaN.
  std::vector<CurvePoint> points_up_to(std::span<const TrialId> trials, const std::string& metric,
                                       double step);
  std::vector<std::vector<CurvePoint>> curves(std::span<const TrialId> trials,
                                              const std::string& metric, std::int64_t most,
                                              bool& thinned);

  // These also throw InputError.
  void results(const Selection& selection, RowSink& sink);
  /// Runs one statement that only reads.
  void sql(const std::string& text, RowSink& sink);

 private:
  /// Runs `work` on one snapshot. It may run again, unless it has set `has_streamed_`.
  void read(const std::function<void(Database&)>& work);

  SweepPaths paths_;
  std::optional<DriverInfo> driver_;
  std::unique_ptr<Database> database_;
  bool waits_ = true;
  bool has_streamed_ = false;
};

}  // namespace winnow::store
