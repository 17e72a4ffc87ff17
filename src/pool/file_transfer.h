// Moves files between the driver and one node. It sends trials' folders, and
// stores the output and the folders that come back.
//
// Where things are stored follows from what was launched, never from what the node says.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "protocol/messages.h"
#include "transfer/incoming.h"
#include "transfer/log_file.h"
#include "transfer/outgoing.h"

namespace winnow::pool {

/// Names the folders on the driver's machine.
struct LocalPaths {
  std::string directory;  // This is the sweep directory.
  std::string working_folder;
  std::string staging{};            // Folders arrive here, beside the trials' own.
  std::vector<FileRead> scripts{};  // The command names these files of the working folder.
};

class FileTransfer {
 public:
  using Warn = std::function<void(protocol::Warning)>;

  FileTransfer(const LocalPaths& paths, Warn warn) : paths_(paths), warn_(std::move(warn)) {}

  /// Call this before the launch is sent.
  void prepare(protocol::Launch& launch);
  /// The node sends the attempt's logs again, which replace what had arrived of them.
  void prepare(const protocol::Adopt& adopt);
  /// Call this with each of the node's messages. Returns true if no one else needs the message.
  bool take(protocol::ToDriver& message);

  [[nodiscard]] bool has_more() const { return !outgoing_.empty(); }
  protocol::ToAgent next();

 private:
  struct RemoteAttempt {
    std::int64_t workers_left = 0;
    std::unique_ptr<transfer::Incoming> incoming;
    std::string problem;
  };

  void prepare_folder(const protocol::Launch& launch, std::string& problem) const;
  void expect_worker(const protocol::Launch& launch);
  void begin_successor(const protocol::Ended& ended);
  [[nodiscard]] std::unique_ptr<transfer::Incoming> expect_folder(TrialId trial) const;
  void store(const protocol::Printed& printed);
  void finish(const protocol::Sent& sent);
  void on_ended(protocol::Ended& ended);

  const LocalPaths& paths_;
  Warn warn_;
  bool shared_ = true;
  transfer::Outgoing outgoing_;
  std::map<AttemptId, RemoteAttempt> attempts_;
  std::map<AttemptId, protocol::Launch> sent_ahead_;           // Each waits for its key.
  std::map<WorkerId, std::optional<transfer::LogFile>> logs_;  // A failed write empties the entry.
};

}  // namespace winnow::pool
