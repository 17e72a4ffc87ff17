#include "os/poll.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "os/host.h"

namespace winnow::os {

void poll(std::span<Watch> watched, std::optional<Seconds> deadline) {
  std::array<pollfd, 8> fds{};
  for (std::size_t i = 0; i < watched.size(); ++i) {
    fds.at(i).fd = watched[i].fd;
    fds[i].events = watched[i].wants_write ? POLLIN | POLLOUT : POLLIN;
  }
  constexpr Seconds kLongest = 86400;
  const int milliseconds =
      deadline ? static_cast<int>(std::ceil(std::clamp(*deadline - now(), 0.0, kLongest) * 1000))
               : -1;
  ::poll(fds.data(), watched.size(), milliseconds);
  for (std::size_t i = 0; i < watched.size(); ++i) {
    watched[i].readable = (fds[i].revents & (POLLIN | POLLHUP | POLLERR)) != 0;
  }
}

bool can_read(int fd) {
  pollfd watched{.fd = fd, .events = POLLIN, .revents = 0};
  return ::poll(&watched, 1, 0) > 0;
}

bool can_write(int fd, Seconds deadline) {
  constexpr Seconds kLongestPoll = 3600;
  pollfd watched{.fd = fd, .events = POLLOUT, .revents = 0};
  while (true) {
    const Seconds left = std::clamp(deadline - now(), 0.0, kLongestPoll);
    if (::poll(&watched, 1, static_cast<int>(std::ceil(left * 1000))) > 0) return true;
    if (left == 0) return false;
  }
}

SignalQueue::SignalQueue(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  fd_ = Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd_) throw_errno("cannot watch signals");
}

std::vector<int> SignalQueue::take() {
  std::array<signalfd_siginfo, 8> infos;
  const ssize_t size = std::max<ssize_t>(::read(fd_.get(), infos.data(), sizeof infos), 0);
  std::vector<int> signals;
  for (std::size_t i = 0; i < static_cast<std::size_t>(size) / sizeof infos[0]; ++i) {
    signals.push_back(static_cast<int>(infos[i].ssi_signo));
  }
  return signals;
}

}  // namespace winnow::os
