#include "os/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <tuple>

#include "base/text.h"
#include "os/host.h"

namespace winnow::os {
namespace {

int suspended_fd = -1;
std::string_view suspended_text;

bool is_in_background(int fd) {
  const pid_t group = ::tcgetpgrp(fd);
  return group > 0 && group != ::getpgrp();
}

bool has_utf8_locale() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lowercase(variable(name).value_or(""));
    if (!locale.empty()) return replace_all(locale, "-", "").find("utf8") != std::string::npos;
  }
  return false;
}

void on_suspend(int signal) {
  const int saved = errno;
  if (!is_in_background(suspended_fd))
    std::ignore = ::write(suspended_fd, suspended_text.data(), suspended_text.size());
  struct sigaction ours{};
  const struct sigaction usual{};
  ::sigaction(signal, &usual, &ours);
  ::raise(signal);
  ::sigaction(signal, &ours, nullptr);
  errno = saved;
}

}  // namespace

std::optional<Terminal> find_terminal(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0 || variable("TERM") == "dumb" || is_in_background(fd))
    return std::nullopt;
  Terminal terminal{.color = variable("NO_COLOR").value_or("").empty(),
                    .unicode = has_utf8_locale()};
  if (size.ws_col > 0) terminal.columns = size.ws_col;
  if (size.ws_row > 0) terminal.rows = size.ws_row;
  return terminal;
}

void write_when_suspended(int fd, std::string_view text) {
  if (is_ignored(SIGTSTP)) return;
  suspended_fd = fd;
  suspended_text = text;
  struct sigaction action{};
  action.sa_handler = on_suspend;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  ::sigaction(SIGTSTP, &action, nullptr);
}

}  // namespace winnow::os
