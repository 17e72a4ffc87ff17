#include "os/daemon.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "os/poll.h"
#include "os/process_tree.h"

namespace winnow::os {
namespace {

int wait_for(pid_t child, const Fd& pipe) {
  SignalQueue signals{SIGINT, SIGTERM, SIGHUP};
  std::array watched{Watch{.fd = pipe.get()}, Watch{.fd = signals.fd()}};
  while (!watched[0].readable) {
    poll(watched, std::nullopt);
    for (const int signal : signals.take()) signal_processes({child}, signal);
  }
  std::array<char, 1> byte{};
  if (read_some(pipe.get(), byte) == 1) return kExitFinished;
  const Reaped end = reap_child(child, true).value_or(Reaped());
  return end.exit_code.value_or(kExitSignal + end.signal.value_or(0));
}

}  // namespace

std::variant<Daemon, int> Daemon::start() {
  Pipe pipe = make_pipe();
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // Otherwise the exit code could be lost.
  const pid_t child = ::fork();
  if (child < 0) throw_errno("cannot start a process");
  if (child > 0) {
    pipe.write.close();
    return wait_for(child, pipe.read);
  }
  ::setsid();
  pipe.read.close();
  // Whoever has started us may be waiting for a pipe to close.
  close_other_fds(std::array{pipe.write.get()});
  return Daemon(std::move(pipe.write));
}

void Daemon::detach(bool keeps_output) {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fd != STDOUT_FILENO || !keeps_output) take_standard_fd(fd);
  }
  std::ignore = write_all(original_.get(), "\n");
  original_.close();
}

}  // namespace winnow::os
