#include "agent/fork_server.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "os/host.h"
#include "os/poll.h"
#include "os/spawn.h"
#include "python/runner.h"

namespace winnow::agent {
namespace {

constexpr Seconds kTimeToCleanUp = 3;
constexpr std::size_t kKept = 16 * kKiB;

void drain(int fd, const std::function<void(std::string_view)>& take) {
  std::array<char, 64 * kKiB> buffer{};
  // The reads are bounded, because a process that the import started may write without end.
  for (int reads = 0; reads < 16 && os::can_read(fd); ++reads) {
    const std::size_t count = os::read_some(fd, buffer).value_or(0);
    if (count == 0) return;
    take({buffer.data(), count});
  }
}

}  // namespace

ForkServer::ForkServer(os::Loop& loop, const protocol::Function& function,
                       std::function<void()> on_ready)
    : on_ready_(std::move(on_ready)),
      started_at_(os::now()),
      kill_(loop, [this] { os::signal_processes({pid_}, SIGKILL); }) {
  auto [ours, its] = os::make_socket_pair();
  os::Pipe pipe = os::make_pipe();
  // This path stays right even if the binary is replaced meanwhile.
  const auto [argv, variables] =
      python::fork_server_command(function, fmt::format("/proc/{}/exe", os::process_id()));
  pid_ = os::spawn({.argv = argv,
                    .variables = variables,
                    .workdir = function.folder,
                    .in = its.get(),
                    .out = pipe.write.get(),
                    .err = pipe.write.get(),
                    .dies_with_parent = true});
  socket_fd_ = ours.get();
  output_fd_ = pipe.read.get();
  socket_.emplace(loop, std::move(ours), os::Fd(),
                  os::Stream::Callbacks{[this](auto bytes) { on_reply(bytes); }, [] {}, {}});
  pipe_.emplace(loop, std::move(pipe.read), os::Fd(),
                os::Stream::Callbacks{[this](auto bytes) { on_output(bytes); }, [] {}, {}});
}

void ForkServer::on_reply(std::string_view bytes) {
  reply_ += bytes;
  if (is_ready()) {
    on_ready_();
  } else if (reply_.ends_with('\0')) {
    kill_.fire_by(os::now() + kTimeToCleanUp);
  }
}

void ForkServer::on_output(std::string_view bytes) {
  output_ += bytes;
  if (output_.size() > kKept) output_.erase(0, output_.size() - kKept);
}

const std::string& ForkServer::output() {
  drain(output_fd_, [this](std::string_view bytes) { on_output(bytes); });
  return output_;
}

bool ForkServer::ask_for_keeper(std::span<const int> fds) const {
  return os::send_with_fds(socket_fd_, "k", fds);
}

void ForkServer::dismiss() {
  if (socket_) socket_->end_output();
  kill_.fire_by(reply_.empty() ? 0 : os::now() + kTimeToCleanUp);
}

ForkServer::ExitReason ForkServer::explain_exit(const os::Reaped& exit) {
  using enum ExitReason::Kind;
  drain(socket_fd_, [this](std::string_view bytes) { reply_ += bytes; });
  if (reply_.ends_with('\0') && !is_ready()) {
    reply_.pop_back();
    return {reply_.starts_with("fresh ") ? kNotForkable : kImportFailed,
            reply_.substr(reply_.find(' ') + 1)};
  }
  if (!exit.signal) {
    return {reply_.empty() ? kImportFailed : kKilled,
            fmt::format("Python exited with code {}", exit.exit_code.value_or(-1))};
  }
  const bool from_outside =
      std::ranges::count(std::array{SIGKILL, SIGTERM, SIGHUP}, *exit.signal) > 0;
  return {from_outside || !reply_.empty() ? kKilled : kImportFailed,
          "Python was killed by " + os::signal_name(*exit.signal)};
}

}  // namespace winnow::agent
