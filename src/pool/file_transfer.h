// The driver's end of one node's files: it sends the working folder and trials' folders, and stores
// the output and the folders that come back.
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

/// The driver's own folders.
struct LocalPaths {
  std::string directory;  // the sweep's
  std::string working_folder;
  transfer::Listing to_sync{};
  std::string staging{};  // in `directory`, beside the trials' folders
};

/// What `sync` copies: all but sweep directories. `problem` is as for transfer::list. Throws
/// InputError.
transfer::Listing list_working_folder(const LocalPaths& home, std::string& problem);

class FileTransfer {
 public:
  using Warn = std::function<void(protocol::Warning)>;

  FileTransfer(const LocalPaths& home, Warn warn) : home_(home), warn_(std::move(warn)) {}

  /// Call before the launch is sent.
  void prepare(protocol::Launch& launch);
  /// Sees every message of the node's. True if it was for the courier alone.
  bool take(protocol::ToDriver& message);

  [[nodiscard]] bool has_more() const { return listed_ || !outgoing_.empty(); }
  protocol::ToAgent next();

 private:
  struct Visit {
    std::int64_t workers_left = 0;
    std::unique_ptr<transfer::Incoming> incoming;
    std::string problem;
  };

  void store(const protocol::Printed& printed);
  void finish(const protocol::Sent& sent);
  void see_off(protocol::Ended& ended);
  protocol::Listed list_on(std::size_t first);

  const LocalPaths& home_;
  Warn warn_;
  bool shared_ = true;
  std::optional<std::size_t> listed_;  // entries so far, while the working folder is being listed
  transfer::Outgoing outgoing_;
  std::map<AttemptId, Visit> visits_;
  std::map<WorkerId, std::optional<transfer::LogFile>> logs_;  // nothing once it has failed
};

}  // namespace winnow::pool
