#include "terminal/buffered_stream.h"

#include "os/fd.h"
#include "os/poll.h"

namespace winnow::terminal {

bool BufferedStream::write(std::string_view text) {
  const bool has_room = std::ssize(backlog_) < most_waiting_;
  if (has_room) backlog_ += text;
  catch_up();
  return has_room;
}

bool BufferedStream::catch_up(Seconds deadline) {
  constexpr std::size_t kPiece = 4096;
  std::string_view rest = backlog_;
  while (!rest.empty() && os::can_write(fd_, deadline))
    rest.remove_prefix(os::write_some(fd_, rest.substr(0, kPiece)).value_or(rest.size()));
  backlog_.erase(0, backlog_.size() - rest.size());
  return !backlog_.empty();
}

}  // namespace winnow::terminal
