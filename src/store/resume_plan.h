// What a sweep directory means for a run with a given definition: what is kept, what comes back,
// and what must be refused. Working that out changes nothing, so `plan` shows what `run` would do.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/objective.h"
#include "model/trial_store.h"
#include "space/requirement.h"
#include "space/space.h"
#include "store/revision.h"

namespace winnow::store {

class Database;

/// A run stores this about itself, for the next one and for `status`.
struct RunMetadata {
  std::string name;
  Table comparability_keys;  // Results from before a change to these may not compare.
  std::vector<Objective> objectives;
  std::vector<std::string> params;
  std::string space;                     // This is its signature.
  std::optional<std::int64_t> budget;    // There is none if only time ends the search.
  Table scripts;                         // Each that the command names has a digest.
  std::string folder;                    // Relative paths start here.
  std::string directory;                 // The sweep directory was here.
  std::vector<std::string> templates{};  // These are their names in a trial's folder.
  Value spellings{};                     // It says how `best` writes values as flags.
  std::string code_version{};            // It is empty if the sweep states a workdir.
  std::int64_t reader_version = 0;       // See metrics::Reader::kVersion.
  std::int64_t repeats = 1;
  bool is_grid = false;
  bool is_remote = false;     // It has a pool that is not this machine.
  bool used_up = false;       // The space was found to have no point left.
  std::string effort{};       // It differs whenever the budget or the rule for stopping early does.
  bool is_over = false;       // See SearchOver.
  bool counts_steps = false;  // It has a budget of trainings.
  std::optional<Table> baseline{};
  std::optional<space::Requirement> requirement{};
  std::optional<RaceSettings> race{};  // If this is set, the run made only the trials of a race.
  bool only_added =
      false;  // The run makes only the trials of added configurations. It is not stored.

  [[nodiscard]] std::string json() const;
  static RunMetadata from(const Value& json);
};

enum class Accept : std::uint8_t { kKeep, kDiscard };

struct ResumeRequest {
  const space::Space& space;
  RunMetadata metadata;
  std::string search;  // Runs that share it propose the same configurations in the same order.
  bool retry_failed = false;
  std::optional<Accept> accept{};
  /// It is given the last run's metadata and definition, and returns nothing if metrics are still
  /// read and reduced as they were.
  std::function<Rereader(const RunMetadata&, const Value&)> make_rereader{};
  /// It is given the history of the space, and the curves that no longer count. It returns the
  /// configurations that only those curves had kept pruned.
  std::function<std::vector<ConfigId>(std::span<const PastConfig>,
                                      std::span<const std::vector<MetricPoint>>)>
      find_unpruned{};
  /// It returns the present digest of a file in the project, "" for one that is gone, and nothing
  /// for one that is not compared. Without it, no file is.
  std::function<std::optional<std::string>(const std::string& path)> digest_of{};
  /// A change to one of these scripts counts only if trials have read it.
  std::vector<std::string> frozen_scripts{};
  /// This is set for an edit of a sweep that is running. The plan leaves these trials alone, and
  /// compares no files, since trials go on with the same ones.
  std::optional<std::set<TrialId>> live{};
};

struct Difference {
  std::string key;
  Value before;  // It is null where there was none.
  Value after;
  std::string file{};               // If this is set, the two values are digests of this file.
  std::vector<std::string> diff{};  // Each line starts with "-" or "+".
};

struct ResumePlan {
  struct Move {
    TrialId trial;
    State from;
    State to;
  };

  /// Unless these are accepted, the run is refused. The rest is then as for keeping the results.
  std::vector<Difference> differences;
  std::vector<std::string> changed_scripts;
  bool discards_all = false;
  bool replaces_reads = false;  // Those in `resume_state` differ from the stored ones.
  Rereader reread;              // If it is set, each trial's metrics and result are revised by it.
  bool reranks = false;         // The number of repeats or the requirement has changed.
  bool is_no_longer_remote = false;  // The last run was remote, and this one is not.
  std::vector<ConfigId> crossing;    // These enter the space or leave it.
  std::vector<Move> moves;
  std::vector<TrialId> restarts;  // These lose their reports, and start over when they next run.
  std::int64_t finished_outside = 0;  // This many finished trials are not in the space.
  /// This holds once all the above is done. Rereading, restarts or reranking may
  /// still change the leader and the pending repeats.
  ResumeState resume_state;

  [[nodiscard]] std::int64_t moved(State from, State to) const;
  /// Counts the trials that had a result, and are queued since it no longer counts.
  [[nodiscard]] std::int64_t repeated() const;
  /// Counts the unfinished trials that are no longer in the space.
  [[nodiscard]] std::int64_t cancelled() const {
    return moved(State::kQueued, State::kCancelled) + moved(State::kRunning, State::kCancelled);
  }
};

std::vector<Difference> compare(const Table& before, const Table& after);
ResumePlan plan_resume(Database& database, const ResumeRequest& request);

}  // namespace winnow::store

template <>
inline constexpr auto winnow::kNames<winnow::store::Accept> =
    std::to_array<std::string_view>({"keep", "discard"});
