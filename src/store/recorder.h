// The SQL for each change that a run makes. The caller holds a transaction. Private to store/.
#pragma once

#include <span>

#include "model/records.h"
#include "store/columns.h"
#include "store/resume_plan.h"

namespace winnow::store {

/// It must be made anew after a rollback.
class Recorder {
 public:
  Recorder(Database& database, RunId run, const RunMetadata& metadata);

  /// Closes the attempts that a dead driver left open. Call it before a writer's first change.
  void close_open_attempts();
  /// Does what the plan says.
  void resume(const ResumePlan& plan, Seconds now);
  void discard(std::span<const TrialId> trials);
  void record(std::span<const Change> changes);

  void operator()(const TrialAdmitted& admitted);
  void operator()(const TrialClosed& closed);
  void operator()(const AttemptStarted& started);
  void operator()(const AttemptBegan& began);
  void operator()(const AttemptDropped& dropped);
  void operator()(const TrialReopened& reopened);
  void operator()(const AttemptRevoked& revoked);
  void operator()(const AttemptAdopted& adopted);
  void operator()(const WorkerStarted& started);
  void operator()(const WorkerPlaced& placed);
  void operator()(const WorkerEnded& ended);
  void operator()(const PointsReplaced& replaced);
  void operator()(const PointsWithdrawn& withdrawn);
  void operator()(const PointsReported& reported);
  void operator()(const PointsThinned& thinned);
  void operator()(const MetricsSummarized& summary);
  void operator()(const AttemptEnded& ended);
  void operator()(const TimeSpent& spent);
  void operator()(const SpaceUsedUp& used_up);
  void operator()(const GpuMeasured& measured);
  void operator()(const SearchOver& over);
  void operator()(const StepsRun& run);
  void operator()(const StepsVoided& voided);
  void operator()(const FileRead& read);
  void operator()(const Overwrite& overwrite);

 private:
  void add_trial(const TrialAdmitted& admitted, const AttemptStarted* started);
  void add_attempt(const AttemptStarted& started);
  void mark_running(const AttemptBegan& began);
  void rank(TrialId trial, std::optional<double> objective);
  void mark_baseline();
  void rerank_all();
  void rank_anew(TrialId trial);
  void revise(const StoredTrial& trial, const Revision& revision, Seconds now);
  void start_over(TrialId trial);

  Database& database_;
  RunId run_;
  const RunMetadata& metadata_;
  Columns columns_;
};

}  // namespace winnow::store
