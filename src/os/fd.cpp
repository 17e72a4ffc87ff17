#include "os/fd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/number.h"
#include "os/files.h"
#include "os/poll.h"

namespace winnow::os {

void Fd::close() {
  if (fd_ >= 0) ::close(release());
}

std::string error_text(int code) {
  return std::generic_category().message(code);
}

bool is_shortage(int code) {
  return code == EMFILE || code == ENFILE || code == EAGAIN || code == ENOMEM;
}

void throw_errno(std::string_view what) {
  const int code = errno;
  if (is_shortage(code)) throw ShortageError(std::string(what) + ": " + error_text(code));
  throw SystemError(std::string(what) + ": " + error_text(code));
}

void check_spare_fds(int count) {
  std::vector<Fd> spare;
  while (std::ssize(spare) < count) {
    if (!spare.emplace_back(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)))
      throw_errno("cannot open a descriptor");
  }
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket pair");
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd open_null() {
  Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null) throw_errno("cannot open /dev/null");
  return null;
}

Fd take_standard_fd(int fd) {
  Fd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy || ::dup2(open_null().get(), fd) < 0) throw_errno("cannot copy a file descriptor");
  return copy;
}

void close_on_exec(int fd) {
  if (::fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) throw_errno("cannot take over a descriptor");
}

void set_nonblocking(int fd) {
  if (::fcntl(fd, F_SETFL, O_NONBLOCK) != 0) throw_errno("cannot make a descriptor non-blocking");
}

std::optional<std::size_t> read_some(int fd, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
  if (count >= 0) return static_cast<std::size_t>(count);
  if (errno == EAGAIN) return std::nullopt;
  return 0;
}

std::optional<std::size_t> write_some(int fd, std::string_view bytes) {
  const ssize_t count = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
  if (count >= 0) return static_cast<std::size_t>(count);
  if (errno == EAGAIN) return 0;
  return std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = write_some(fd, bytes);
    if (!count) return false;
    // Another process that shares the descriptor may have made it non-blocking.
    if (*count == 0) can_write(fd, kNever);
    bytes.remove_prefix(*count);
  }
  return true;
}

bool send_with_fds(int socket, std::string_view bytes, std::span<const int> fds) {
  constexpr std::size_t kMost = 8;
  ensure(fds.size() <= kMost && !bytes.empty(), "a few descriptors travel with some bytes");
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMost * sizeof(int))> space{};
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = space.data();
  message.msg_controllen = CMSG_SPACE(fds.size_bytes());
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(fds.size_bytes());
  std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  const ssize_t sent = ::sendmsg(socket, &message, MSG_NOSIGNAL);
  return sent > 0 && write_all(socket, bytes.substr(static_cast<std::size_t>(sent)));
}

void fill_standard_fds() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != fd) {
      throw_errno("cannot open /dev/null");
    }
  }
}

void close_other_fds(std::span<const int> kept) {
  std::vector<int> sorted(kept.begin(), kept.end());
  std::ranges::sort(sorted);
  unsigned first = STDERR_FILENO + 1;
  for (const int fd : sorted) {
    if (fd < static_cast<int>(first)) continue;
    if (fd > static_cast<int>(first)) ::close_range(first, static_cast<unsigned>(fd) - 1, 0);
    first = static_cast<unsigned>(fd) + 1;
  }
  if (::close_range(first, ~0U, 0) == 0) return;
  // Linux before 5.9 has no close_range.
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(0));
    if (fd > STDERR_FILENO && !std::ranges::binary_search(sorted, fd)) ::close(fd);
  }
}

}  // namespace winnow::os
