#include "os/capture.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "os/fd.h"
#include "os/host.h"
#include "os/poll.h"
#include "os/spawn.h"

namespace winnow::os {
namespace {

// Reads each pipe to its end. False if the deadline comes first.
bool read_until_closed(std::array<Fd, 2>& pipes, std::array<std::string, 2>& texts,
                       Seconds deadline) {
  constexpr std::size_t kMostKept = kMiB;
  std::array<char, 4096> buffer;
  while (pipes[0] || pipes[1]) {
    if (now() >= deadline) return false;
    std::array watched{Watch{.fd = pipes[0].get()}, Watch{.fd = pipes[1].get()}};
    poll(watched, deadline);
    for (std::size_t i = 0; i < pipes.size(); ++i) {
      if (!watched[i].readable) continue;
      const std::size_t count = read_some(pipes[i].get(), buffer).value_or(0);
      if (count == 0) pipes[i].close();
      if (texts[i].size() < kMostKept) texts[i].append(buffer.data(), count);
    }
  }
  return true;
}

std::string no_answer(const std::string& program, Seconds timeout) {
  return fmt::format("{} gave no answer in {}", program, format_duration(timeout));
}

std::optional<int> wait_until(pid_t pid, Seconds deadline) {
  int status = 0;
  for (Seconds pause = 1e-4; ::waitpid(pid, &status, WNOHANG) == 0; pause *= 2) {
    if (now() >= deadline) return std::nullopt;
    sleep_for(std::min(pause, deadline - now()));
  }
  return status;
}

}  // namespace

Captured capture(const std::vector<std::string>& argv, Seconds timeout,
                 const std::string& workdir) {
  const Seconds deadline = now() + timeout;
  pid_t pid = 0;
  std::array<Fd, 2> pipes;
  try {
    const Fd null = open_null();
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    pid = spawn({.argv = argv,
                 .workdir = workdir,
                 .in = null.get(),
                 .out = out.write.get(),
                 .err = err.write.get(),
                 .dies_with_parent = true});
    pipes = {std::move(out.read), std::move(err.read)};
  } catch (const SystemError& error) {
    return {.output = "", .failure = error.what()};
  }
  std::array<std::string, 2> texts;
  const auto status =
      read_until_closed(pipes, texts, deadline) ? wait_until(pid, deadline) : std::nullopt;
  if (!status) {
    ::kill(-pid, SIGKILL);
    wait_until(pid, now() + 0.1);
    return {.output = "", .failure = no_answer(argv[0], timeout)};
  }
  if (*status == 0) return {.output = texts[0], .failure = ""};
  const std::string both = texts[1] + texts[0];
  const std::string_view said = split(trim(both), '\n')[0];
  return {.output = texts[0],
          .failure = argv[0] + " failed" + (said.empty() ? "" : ": " + quote(said))};
}

AsyncCapture::AsyncCapture(Loop& loop, const std::vector<std::string>& argv, std::string_view input,
                           Seconds timeout, std::function<void(const Captured&)> on_answer)
    : on_answer_(std::move(on_answer)),
      command_(loop, {.argv = argv, .dies_with_parent = true},
               {.on_output = [this](std::string_view bytes) { output_ += bytes; },
                .on_end =
                    [this, name = argv[0]](bool succeeded) {
                      const std::string said = last_words(command_.complaints());
                      answer(succeeded ? "" : (said.empty() ? name + " failed" : said));
                    }}),
      timeout_(loop, [this, why = no_answer(argv[0], timeout)] { answer(why); }) {
  command_.write(input);
  command_.end_input();
  timeout_.fire_by(now() + timeout);
}

void AsyncCapture::answer(std::string failure) {
  if (const auto tell = std::exchange(on_answer_, nullptr)) {
    tell({std::move(output_), std::move(failure)});
  }
}

}  // namespace winnow::os
