#include "agent/forker.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>

#include "os/host.h"
#include "os/poll.h"

namespace winnow::agent {
namespace {

// The import may have left hooks that run at each fork, and that hang.
constexpr Seconds kTimeToFork = 60;

std::string request_for(const protocol::Launch& launch) {
  std::string request =
      fmt::format("{}{}{}", launch.workdir, '\0', fmt::join(launch.affinity, " "));
  for (const std::string& variable : launch.variables) {
    const std::string_view name = std::string_view(variable).substr(0, variable.find('='));
    if (launch.function && std::ranges::count(launch.function->late, name) > 0)
      request += '\0' + variable;
  }
  return request;
}

}  // namespace

Forker::Forker(pid_t pid, os::Fd socket)
    : pid_(pid), socket_(std::move(socket)), inherited_(os::anonymous_memory(pid)) {}

std::optional<pid_t> Forker::start(const protocol::Launch& launch, int out, int err) {
  const std::string request = request_for(launch);
  const auto length = std::bit_cast<std::array<char, 8>>(std::int64_t{std::ssize(request)});
  if (!os::send_with_fds(fd(), std::string(length.data(), length.size()) + request,
                         std::array{out, err})) {
    socket_.close();
  }
  for (const Seconds deadline = os::now() + kTimeToFork; socket_;) {
    std::array watched{os::Watch{.fd = fd()}};
    os::poll(watched, deadline);
    if (const auto record = read_record()) {
      has_trial_ = true;
      if (record->status != Record::kStarted) end_ = record;  // killed before it could speak
      return static_cast<pid_t>(record->pid);
    }
    if (os::now() < deadline) continue;
    os::signal_processes(os::descendants(), SIGKILL);
    socket_.close();
  }
  return std::nullopt;
}

void Forker::amend(os::Harvest& harvest) {
  if (auto record = read_record()) end_ = record;
  if (const auto end = std::exchange(end_, std::nullopt)) {
    has_trial_ = false;
    os::Reaped& trial = harvest.reaped.emplace_back(
        os::Reaped::of(static_cast<pid_t>(end->pid), static_cast<int>(end->status)));
    trial.cpu_time = static_cast<double>(end->cpu_microseconds) * 1e-6;
    trial.max_rss = end->peak_kib * kKiB;
  }
  // Its own usage is that of all its trials.
  if (std::erase_if(harvest.reaped, [this](const auto& one) { return one.pid == pid_; }) > 0) {
    pid_ = 0;
    socket_.close();
  }
  if (pid_ != 0) harvest.children_left = has_trial_ || !os::descendants(std::array{pid_}).empty();
}

std::optional<Forker::Record> Forker::read_record() {
  if (!socket_ || !os::can_read(fd())) return std::nullopt;
  std::array<char, sizeof(Record)> bytes{};
  if (os::read_some(fd(), bytes) == bytes.size()) return std::bit_cast<Record>(bytes);
  socket_.close();
  return std::nullopt;
}

}  // namespace winnow::agent
