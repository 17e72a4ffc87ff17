// Sends folders a piece at a time, so that other messages get their turn in between.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "os/fd.h"
#include "transfer/listing.h"

namespace winnow::transfer {

/// Stop calling `next` while the stream has this much to write.
inline constexpr std::size_t kMostBacklog = 128 * kKiB;

/// Holds the content of files by their paths.
using Contents = std::map<std::string, std::string_view>;

/// Transfers take turns, so that a small one does not wait for a large one.
class Outgoing {
 public:
  using Message = std::variant<protocol::Piece, protocol::Sent>;

  /// Files go as they are when their turn comes, not as they were listed. Those that are
  /// `frozen`, which must outlive the transfer, are not read at all.
  void add(AttemptId transfer, std::string folder, Listing entries, std::string problem = "",
           const Contents* frozen = nullptr);
  /// Sends no more of the transfer, not even its end.
  void drop(AttemptId transfer);
  [[nodiscard]] bool empty() const { return transfers_.empty(); }
  /// There must be a transfer. A file that cannot be read is left out, and named in the Sent.
  Message next();

 private:
  struct Transfer {
    AttemptId id;
    std::string folder;
    Listing entries;
    std::size_t position = 0;
    os::Fd file{};
    Bytes offset = 0;
    std::string problem{};
    const Contents* frozen = nullptr;
    std::string_view unsent{};  // This is the rest of a frozen file.
  };

  static Message advance(Transfer& transfer);
  static std::string read_next_bytes(Transfer& transfer);

  std::deque<Transfer> transfers_;
};

}  // namespace winnow::transfer
