// Creates, reads and writes file descriptors. Each one made here is closed on exec.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace winnow::os {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { close(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

/// Returns text such as "No such file or directory".
std::string error_text(int code);
/// Returns whether the code says that descriptors, processes or memory have run out.
bool is_shortage(int code);
/// Throws SystemError, or ShortageError, with `what` and the text of errno.
[[noreturn]] void throw_errno(std::string_view what);

Pipe make_pipe();
std::pair<Fd, Fd> make_socket_pair();
Fd open_null();
/// Throws ShortageError unless this many more can be opened.
void check_spare_fds(int count);
/// Moves 0, 1 or 2 to a new descriptor, and puts /dev/null in its place.
Fd take_standard_fd(int fd);
void set_nonblocking(int fd);
/// Use this for a descriptor that the process was started with.
void close_on_exec(int fd);

/// Returns the count of bytes read, 0 at the end or on an error, or nothing if it would block.
std::optional<std::size_t> read_some(int fd, std::span<char> buffer);
/// Returns the count of bytes written, 0 if it would block, or nothing on an error.
std::optional<std::size_t> write_some(int fd, std::string_view bytes);
/// Blocks until all is written. On failure, errno says why.
[[nodiscard]] bool write_all(int fd, std::string_view bytes);
/// Writes to a local socket, with copies of at most eight descriptors on the first byte.
[[nodiscard]] bool send_with_fds(int socket, std::string_view bytes, std::span<const int> fds);

/// Opens /dev/null on any of 0, 1 and 2 that is closed, so that no file takes their place.
void fill_standard_fds();
/// Closes everything above 2 but `kept`. The forked child that calls it must never unwind.
void close_other_fds(std::span<const int> kept);

}  // namespace winnow::os
