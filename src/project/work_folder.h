// Says where the things lie that a run needs only while it runs.
//
// Trees link to data and to the project's neighbours. They lie beside the sweep directory, so that
// a tool that follows links, such as `scp -r`, can copy the directory at any time. They lie in it
// only where files could not be renamed from there into it.
#pragma once

#include <string>
#include <string_view>

#include "protocol/keeper_messages.h"

namespace winnow::project {

/// The name of a folder of trees beside a sweep directory starts with this.
inline constexpr std::string_view kTreesPrefix = ".winnow-trees-";

/// Returns the folder in the sweep directory that holds snapshots and Python's hook.
inline std::string work_folder(const std::string& directory) {
  return directory + "/trials.work";
}
/// A copy of the directory, or another one that takes its place, never gets the same folder.
std::string trees_folder(const std::string& directory);
/// Makes both folders, unless a crash has left them, and returns that of the trees. Only the
/// sweep's driver may call this. Throws SystemError.
std::string make_trees_folder(const std::string& directory);
/// Returns where a trial's tree lies while the trial runs, which is the same for each attempt.
inline std::string tree_of(const std::string& trees, TrialId trial) {
  return trees + "/" + std::to_string(trial.value);
}
inline std::string tree_of(const protocol::Trees& trees, const protocol::Launch& launch) {
  return tree_of(trees.folder, launch.worker.attempt.trial) +
         (launch.workers > 1 ? trees.suffix : "");
}

/// Removes the trees that are not a trial's, and the folder if that leaves none.
void remove_idle_trees(const std::string& trees);
/// Removes both folders. Trials' own trees are recovered if none can be in use, and else stay.
/// Throws SystemError.
void clear_work_folder(const std::string& directory, bool trials_may_be_alive);

}  // namespace winnow::project
