// `winnow receive` brings a node's copy of the project up to date, before the node's setup runs.
#pragma once

namespace winnow::agent {

/// The script of pool/bootstrap.h passes the working folder to the agent in this variable.
inline constexpr const char* kSyncedVariable = "WINNOW_SYNCED";
/// A copy's record of what was sent has a name that starts with this.
inline constexpr const char* kSyncRecordPrefix = ".winnow-synced-";

/// Reads ToReceiver messages from stdin, and writes markers to descriptor 3. Prints the working
/// folder and returns true, or prints the problem.
bool receive_project();

}  // namespace winnow::agent
