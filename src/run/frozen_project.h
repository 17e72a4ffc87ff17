// Holds the project as it was when a run started, for its trials, its nodes and its records.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "driver/driver_state.h"
#include "pool/pool.h"
#include "run/load_sweep.h"

namespace winnow::run {

/// Returns how to take a snapshot in `folder` that leaves this sweep directory out.
project::SnapshotOptions snapshot_options(const std::string& folder,
                                          const store::SweepPaths& paths);

using Notify = std::function<void(const std::string&)>;

/// Adds a plan for each engine with `sync`. The snapshot must outlive them. Throws InputError.
void plan_syncs(const project::Snapshot& snapshot, const project::SyncRules& common,
                const std::string& cache_name, pool::Pools::Options& options, const Notify& notify);

class FrozenProject {
 public:
  /// Takes a snapshot if the sweep needs one. `loaded` must outlive this. Throws InputError.
  FrozenProject(const LoadedSweep& loaded, bool makes_shared_folders);

  /// Has the request compare what trials have read with this. This must outlive the request.
  void add_to(store::ResumeRequest& request) const;
  /// Adds the lines that differ to each difference in a file.
  void add_diffs(store::ResumePlan& plan) const;
  /// Throws InputError.
  void add_to(pool::Pools::Options& options, const Notify& notify) const;
  /// Writes the snapshot into the sweep directory, and stores its code. Throws StoreError.
  void save(driver::Start& start) const;

 private:
  [[nodiscard]] bool is_private() const { return loaded_.sweep.command.has_private_folders(); }
  [[nodiscard]] std::optional<std::string> digest_of(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> secret_values() const;

  const LoadedSweep& loaded_;
  project::SnapshotOptions options_;
  std::optional<project::Snapshot> snapshot_;
};

}  // namespace winnow::run
