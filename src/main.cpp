// Carries out one command, and turns what it throws into a message and an exit code.
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "agent/agent.h"
#include "agent/keeper.h"
#include "agent/sync_receiver.h"
#include "base/error.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "cli/commands.h"
#include "os/fd.h"
#include "os/host.h"
#include "store/sqlite_setup.h"
#include "terminal/output.h"

namespace winnow {
namespace {

int print(const cli::Print& print) {
  terminal::Output out;
  out.write(print.text);
  out.flush();
  return kExitFinished;
}

int dispatch(std::vector<std::string> words) {
  os::fill_standard_fds();
  os::ignore_signal(SIGPIPE);
  os::ignore_signal(SIGXFSZ);
  if (!words.empty() && words[0] == "agent") {
    const auto lease = words.size() == 2 ? parse_float(words[1]) : std::nullopt;
    if ((words.size() > 1 && !lease) || ::isatty(STDIN_FILENO) != 0)
      throw InputError(
          "winnow starts its agents itself; to run or resume a sweep: winnow run FILE");
    agent::run_agent(lease);
    return kExitFinished;
  }
  if (!words.empty() && words[0] == "keeper") {
    agent::run_forking_keeper(std::span(words).subspan(1));
    return kExitFinished;
  }
  if (words == std::vector<std::string>{"receive"} && ::isatty(STDIN_FILENO) == 0)
    return agent::receive_project() ? kExitFinished : kExitGaveUp;
  store::set_up_sqlite();
  return match(
      cli::parse_command_line(std::move(words)), [](const cli::Print& text) { return print(text); },
      [](const auto& command) { return cli::execute(command); });
}

}  // namespace
}  // namespace winnow

int main(int argc, char** argv) {
  using winnow::terminal::say;
  try {
    return winnow::dispatch({argv + 1, argv + argc});
  } catch (const winnow::terminal::OutputClosed&) {
    return winnow::kExitFinished;
  } catch (const winnow::Error& error) {
    say(std::string("winnow: ") + error.what());
    return error.exit_code();
  } catch (const std::exception& error) {
    say(std::string("winnow: this is a bug in winnow: ") + error.what());
    return winnow::kExitBug;
  }
}
