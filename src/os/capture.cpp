#include "os/capture.h"

#include <fmt/core.h>

#include "base/text.h"
#include "os/host.h"

namespace winnow::os {

void AsyncCapture::start(CommandSpec spec, std::string_view input, Seconds timeout,
                         const Callback& on_done) {
  const std::string name = spec.argv.at(0);
  const auto on_output = [this](std::string_view bytes) {
    constexpr std::size_t kMostKept = 16 * kMiB;
    if (result_.output.size() < kMostKept) result_.output += bytes;
  };
  const auto on_end = [this, name, on_done](bool succeeded) {
    const std::string said = stderr_summary(command_->stderr_tail());
    if (!succeeded) result_.failure = said.empty() ? name + " failed" : said;
    if (command_->was_started()) result_.stderr_tail = command_->stderr_tail();
    finish(on_done);
  };
  spec.dies_with_parent = true;
  command_ = std::make_unique<Command>(
      loop_, spec,
      Command::Callbacks{.on_output = on_output,
                         .on_drained = [this] { command_->close_input(); },
                         .on_end = on_end});
  command_->write(input);
  if (command_->backlog() == 0) command_->close_input();
  const auto on_timeout = [this, name, timeout, on_done] {
    result_.failure = fmt::format("{} gave no answer in {}", name, format_duration(timeout));
    finish(on_done);
  };
  timeout_.emplace(loop_, on_timeout).fire_by(now() + timeout);
}

void AsyncCapture::finish(const Callback& on_done) {
  command_.reset();
  timeout_.reset();
  on_done(std::exchange(result_, {}));
}

Captured capture(const std::vector<std::string>& argv, Seconds timeout,
                 const std::string& workdir) {
  Captured result;
  try {
    Loop loop;
    AsyncCapture program(loop);
    program.start({.argv = argv, .workdir = workdir}, "", timeout,
                  [&](const Captured& captured) { result = captured; });
    loop.run_until([&] { return !program.is_running(); });
  } catch (const std::runtime_error& error) {
    result.failure = error.what();  // Asio throws if it has no descriptors for the loop.
  }
  if (!result.stderr_tail) return {.output = "", .failure = result.failure};
  if (result.failure.empty()) return result;
  // Some programs, such as nvidia-smi, print their errors on standard output.
  const std::string both = *result.stderr_tail + result.output;
  const std::string_view said = split(trim(both), '\n')[0];
  result.failure = argv[0] + " failed" + (said.empty() ? "" : ": " + quote(said));
  return result;
}

}  // namespace winnow::os
