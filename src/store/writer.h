// The one connection that changes a sweep's database. It never waits for a lock: any method may
// throw StoreLocked, having done nothing, or StoreError.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "model/trial_store.h"
#include "space/addition.h"
#include "store/key_filter.h"
#include "store/resume_plan.h"
#include "store/sweep_lock.h"

namespace winnow::store {

class WalCheckpointer;
class Recorder;

struct Invocation {
  Seconds started_at = 0;
  std::string version{};
  std::optional<std::string> git_commit{};
  Value definition{};
  Value saved_sweep{};  // A race leaves it out, so that that of the search stands.
};

struct AddedTrial {
  TrialId trial;
  std::optional<State> earlier_state{};  // This is set if the configuration had that trial already.
  bool was_outside = false;
};

class Writer final : public TrialStore {
 public:
  /// Creates the database if there is none. One that is foreign, newer or damaged is left as it is.
  explicit Writer(const SweepLock& lock);
  /// Leaves the database in one file, which can be read without write access, unless another
  /// program has it open.
  ~Writer() override;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// The plan must be for this request and the database as it is now. Call it before the
  /// methods of TrialStore, unless all they commit is TrialClosed, or reports of finished attempts.
  /// If this writer has begun a run already, that ends here, and an edited one follows.
  ResumeState begin_run(const ResumeRequest& request, const ResumePlan& plan,
                        const Invocation& invocation);
  /// Does what the plan says, within the run that has begun.
  void revise(const ResumePlan& plan, Seconds now);
  /// Ends the last run.
  void end_run(int exit_code, const std::string& summary, Seconds now);
  /// Queues a trial for the configuration unless it has one, and makes it count as in the space.
  AddedTrial add(const space::Addition& addition);
  void discard(std::span<const TrialId> trials);

  /// Returns the latest `most` configurations and the best of the earlier ones, oldest first. The
  /// latest `with_curves` of those in the space have them, as far as a million points go.
  std::vector<PastConfig> history(std::int64_t most, std::size_t with_curves);

  std::optional<KnownConfig> find(const Digest& key) override;
  std::optional<QueuedTrial> next_queued(TrialId after) override;
  EarlierReports earlier_reports(TrialId trial) override;
  std::optional<LostAttempt> find_lost(AttemptId attempt) override;
  PastConfig recall(ConfigId config) override;
  void commit(std::span<const Change> changes) override;
  void check_room() override;
  void use_reserve() override;

 private:
  void open();
  std::optional<UnfinishedAttempt> find_unfinished(TrialId trial);
  template <class Work>
  void write(Work work);

  const SweepLock& lock_;
  std::string path_;
  RunId run_;
  bool has_written_ = false;
  RunMetadata metadata_;
  std::optional<KeyFilter> keys_;  // Only a sweep's first run has it, as that sees every key.
  std::unique_ptr<Database> database_;
  std::unique_ptr<WalCheckpointer> checkpointer_;  // The safe mode has none.
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace winnow::store
