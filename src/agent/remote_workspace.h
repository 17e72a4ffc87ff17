// Manages the files of a remote agent: the working folder, and the trials' own folders where the
// sweep directory is not shared.
//
// A trial's folder arrives before its workers start. What they changed in it goes back before the
// last of them is reported to have ended. Then the node's copy is removed, unless it is held until
// the driver has committed that end.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "protocol/keeper_messages.h"
#include "transfer/incoming.h"
#include "transfer/outgoing.h"

namespace winnow::agent {

class RemoteWorkspace {
 public:
  struct Callbacks {
    protocol::SendToDriver send;
    std::function<void(protocol::Ended)> send_end;
    std::function<void(protocol::Launch)> start;
    std::function<void(protocol::Ended)> give_up;  // It ends a worker that never started.
  };

  /// Throws SystemError.
  RemoteWorkspace(protocol::Remote remote, Callbacks callbacks);
  ~RemoteWorkspace();
  RemoteWorkspace(const RemoteWorkspace&) = delete;
  RemoteWorkspace& operator=(const RemoteWorkspace&) = delete;

  /// Returns the folder that goes with this agent.
  [[nodiscard]] const std::string& scratch() const { return scratch_; }
  /// Returns the file that this agent and its successors lock.
  [[nodiscard]] std::string lock() const { return scratch_ + ".lock"; }
  /// Call this once no earlier agent's trial is left, and again for each later run. Gives the setup
  /// the node's own directory and snapshot, where the driver's are of no use. Throws SystemError.
  protocol::Ready open(protocol::Setup& setup);

  void launch(protocol::Launch launch);
  /// Gives up on the worker if it is still waiting for its folder.
  void stop(WorkerId worker);
  void end(protocol::Ended ended);
  /// From now on, a folder that was sent back stays until `forget`.
  void hold_folders() { holds_folders_ = true; }
  /// Breaks off all transfers. Each worker's end must be given again.
  void on_disconnect();
  void forget(AttemptId attempt);

  void take(const protocol::Piece& piece);
  void take(const protocol::Sent& sent);
  /// Sends one more piece. Returns false if there is none.
  bool send_piece();

 private:
  struct FolderCopy {
    std::string folder;
    std::string tree;
    std::int64_t workers = 0;
    std::int64_t ended = 0;
    std::unique_ptr<transfer::Incoming> incoming;  // This is null once the folder has arrived.
    std::string problem;
    std::vector<protocol::Launch> waiting;
    transfer::Listing as_received;
    protocol::Ended last;
  };

  void find_working_folder();
  void start_waiting(AttemptId attempt);
  void take_own_snapshot(protocol::Project& project, const std::string& directory,
                         protocol::Ready& ready) const;

  protocol::Remote remote_;
  Callbacks callbacks_;
  std::string scratch_;
  bool opened_ = false;
  bool holds_folders_ = false;
  bool shared_;
  protocol::Trees trees_;  // Their folder has the same path on each node, so trials keep theirs.
  std::string working_folder_;
  std::string synced_root_;
  std::vector<std::string> sync_records_;
  std::map<AttemptId, FolderCopy> copies_;
  transfer::Outgoing outgoing_;
};

}  // namespace winnow::agent
