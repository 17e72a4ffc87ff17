// What a sweep directory means for a run with a given definition: what is kept, what comes back,
// and what must be refused. Working that out changes nothing, so `plan` shows what `run` would do.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/objective.h"
#include "model/trial_store.h"
#include "space/space.h"
#include "store/revision.h"

namespace winnow::store {

class Database;

/// What a run stores about itself, for the next one and for `status`.
struct RunMetadata {
  std::string name;
  Table comparability_keys;  // results from before a change to this may not compare
  std::vector<Objective> objectives;
  std::vector<std::string> params;
  std::string space;                     // its signature
  std::optional<std::int64_t> budget;    // nothing if only time ends the search
  Table scripts;                         // a digest of each that the command names
  std::string folder;                    // where relative paths start
  std::string directory;                 // where the sweep's was
  std::vector<std::string> templates{};  // their names in a trial's folder
  Value spellings{};                     // It says how `best` writes values as flags.
  std::int64_t reader_version = 0;       // See metrics::Reader::kVersion.
  std::int64_t repeats = 1;
  bool is_grid = false;
  bool is_remote = false;  // it has a pool that is not this machine
  bool used_up = false;    // the space was found to be

  [[nodiscard]] std::string json() const;
  static RunMetadata from(const Value& json);
};

enum class Accept : std::uint8_t { kKeep, kDiscard };

struct ResumeRequest {
  const space::Space& space;
  RunMetadata metadata;
  std::string search;  // equal for runs that propose the same configurations in the same order
  bool retry_failed = false;
  std::optional<Accept> accept{};
  /// It is given the last run's facts and definition, and returns nothing if metrics are still read
  /// and reduced as they were.
  std::function<Rereader(const RunMetadata&, const Value&)> make_rereader{};
  /// It is given the history of the space, and the curves that no longer count. It returns the
  /// configurations that only those curves had kept pruned.
  std::function<std::vector<ConfigId>(std::span<const PastConfig>,
                                      std::span<const std::vector<MetricPoint>>)>
      find_reprieved{};
};

struct Difference {
  std::string key;
  Value before;  // null where there was none
  Value after;
};

struct ResumePlan {
  /// A trial that changes state.
  struct Move {
    TrialId trial;
    State from;
    State to;
  };

  /// Unless these are accepted, the run is refused. The rest is then as for keeping the results.
  std::vector<Difference> differences;
  std::vector<std::string> changed_scripts;
  bool discards_all = false;
  Rereader reread;  // If it is set, each trial's metrics and result are revised by it.
  bool new_repeats = false;
  bool came_home = false;          // the last run was remote, and this one is not
  std::vector<ConfigId> crossing;  // into the space or out of it
  std::vector<Move> moves;
  std::vector<TrialId> restarts;  // These lose their reports, and start over when they next run.
  std::int64_t finished_outside = 0;  // finished trials that are not in the space
  /// Once all this is done. Rereading, restarts or a new number of repeats may still change the
  /// leader and the repeats that are owed.
  ResumeState resume_state;

  [[nodiscard]] std::int64_t moved(State from, State to) const;
  /// The trials that had a result, and are queued since it no longer counts.
  [[nodiscard]] std::int64_t repeated() const;
  /// The unfinished trials that are no longer in the space.
  [[nodiscard]] std::int64_t cancelled() const {
    return moved(State::kQueued, State::kCancelled) + moved(State::kRunning, State::kCancelled);
  }
};

ResumePlan plan_resume(Database& database, const ResumeRequest& request);

}  // namespace winnow::store
