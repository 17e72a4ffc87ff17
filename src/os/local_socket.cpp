#include "os/local_socket.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

#include "os/disk.h"
#include "os/files.h"

namespace winnow::os {
namespace {

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

// An address holds only 107 bytes, so the folder is named by a descriptor.
Fd open_socket(const std::filesystem::path& path, decltype(::connect) attach) {
  const Fd folder = open_to_read(path.parent_path());
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string())
      .copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | kFlags, 0));
  if (attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return socket;
}

}  // namespace

Fd listen_at(const std::string& path) {
  remove_file(path);
  Fd socket = open_socket(path, ::bind);
  return socket && ::listen(socket.get(), SOMAXCONN) == 0 ? std::move(socket) : Fd();
}

Fd accept_from(const Fd& listener) {
  return Fd(::accept4(listener.get(), nullptr, nullptr, kFlags));
}

Fd connect_to(const std::string& path) {
  return open_socket(path, ::connect);
}

}  // namespace winnow::os
