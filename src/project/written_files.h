// Moves what a trial wrote in its tree into the trial's folder, and back for its next attempt.
//
// A record in the folder says where each came from. It is written before anything moves, and
// removed once all is back, so a crash at any moment loses nothing.
#pragma once

#include <set>
#include <string>

#include "project/tree.h"

namespace winnow::project {

// These throw SystemError.

/// What was written above the start goes into "_parent", and a name that is taken gets a number.
void collect_files(const Tree& tree, const Changes& changes, const std::string& trial_folder);
/// Returns the paths that are back in the tree, from its top.
std::set<std::string> restore_files(const Tree& tree, const std::string& trial_folder);
/// Collects the files of a tree that a crash has left, if there is one, and removes it. No process
/// of its trial may be alive.
void recover_files(const std::string& tree_folder, const std::string& trial_folder);

}  // namespace winnow::project
