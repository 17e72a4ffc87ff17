// Receives one transfer from a peer that is not trusted.
//
// All of it goes to a staging folder first, so a transfer that breaks off changes nothing and no
// file is ever seen half written. Whatever the peer sends, nothing is written anywhere but there
// and in the destination: an entry's parent must be a folder of this transfer's own making, and no
// link is followed.
//
// A mirror takes effect whole or not at all. An empty destination is replaced in one step. For any
// other, a journal beside the staging folder lets `finish_interrupted` do what a crash left undone.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/fd.h"
#include "protocol/files.h"

namespace winnow::transfer {

class Incoming {
 public:
  enum class Rights : std::uint8_t {
    kMirror,  // The peer may remove what is in the destination.
    kAdd,     // The peer may only add to the destination, and replace files.
  };

  /// `staging` must not exist, and must be on the destination's file system.
  Incoming(std::string staging, std::string destination, Rights rights);
  ~Incoming();
  Incoming(const Incoming&) = delete;
  Incoming& operator=(const Incoming&) = delete;

  /// After a problem, later pieces are dropped.
  void take(const protocol::Piece& piece);
  /// Moves everything into the destination, unless there was a problem. Returns the problem, or "".
  /// If the sender left something out, nothing is removed: that may be its replacement.
  [[nodiscard]] std::string finish(const protocol::Sent& sent);

 private:
  void begin(const protocol::Entry& entry);
  void close_file();
  void write_journal() const;

  std::string staging_;
  std::string destination_;
  Rights rights_;
  std::set<std::string> folders_;  // These exist in `staging_`, which itself is "".
  std::vector<std::string> removals_;
  protocol::Entry entry_;
  os::Fd file_;
  Bytes written_ = 0;
  std::string problem_;
};

/// Removes a file, a link or an empty folder, unless the way to it leaves `folder` or has a link.
void remove_inside(const std::string& folder, const std::string& path);

/// Completes the transfers whose staging folders are in `parent`, if they had begun to take effect.
/// Their destinations are in `destinations`. Throws SystemError.
void finish_interrupted(const std::string& parent, const std::string& destinations);

}  // namespace winnow::transfer
