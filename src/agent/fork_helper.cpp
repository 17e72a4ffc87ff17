#include "agent/fork_helper.h"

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
constexpr std::size_t kLargestRequest = 192 * kKiB;  // winnow_server.py has the same limit.

std::string request_for(const protocol::Assignment& assignment) {
  const protocol::Launch& launch = assignment.launch;
  std::string request =
      fmt::format("{}{}{}", launch.workdir, '\0', fmt::join(assignment.affinity, " "));
  for (const std::string& variable : launch.variables) {
    const std::string_view name = std::string_view(variable).substr(0, variable.find('='));
    if (launch.function && std::ranges::count(launch.function->per_trial_variables, name) > 0)
      request += '\0' + variable;
  }
  return request;
}

}  // namespace

ForkHelper::ForkHelper(pid_t pid, os::Fd socket)
    : pid_(pid), socket_(std::move(socket)), inherited_(os::anonymous_memory(pid)) {}

std::optional<pid_t> ForkHelper::start(const protocol::Assignment& assignment, int out, int err) {
  while (read_record()) {  // These are the exits of waiting forks that were killed.
  }
  const std::string request = request_for(assignment);
  if (!is_usable() || request.size() > kLargestRequest) return std::nullopt;
  if (os::send_with_fds(fd(), request, std::array{out, err})) {
    std::array watched{os::Watch{.fd = fd()}};
    os::poll(watched, os::now() + kTimeToFork);
    if (const auto record = read_record(); record && record->status == Record::kStarted) {
      trial_ = static_cast<pid_t>(record->pid);
      return trial_;
    }
  }
  // Whether a fork has taken the request is unknown.
  os::signal_processes(os::descendants(), SIGKILL);
  socket_.close();
  return std::nullopt;
}

void ForkHelper::add_trial_exit(os::ReapResult& result) {
  while (const auto end = read_record()) {
    if (end->pid != trial_) continue;
    os::Reaped& trial = result.reaped.emplace_back(
        os::Reaped::of(std::exchange(trial_, 0), static_cast<int>(end->status)));
    trial.cpu_time = static_cast<double>(end->cpu_microseconds) * 1e-6;
    trial.max_rss = end->peak_kib * kKiB;
  }
  // The helper's own usage is left out, because it sums up that of all its trials.
  if (std::erase_if(result.reaped, [this](const auto& one) { return one.pid == pid_; }) > 0)
    pid_ = 0;
  if (pid_ != 0) result.children_left = trial_ != 0 || !trial_processes().empty();
}

std::vector<pid_t> ForkHelper::trial_processes() const {
  std::vector<pid_t> all = os::descendants(std::array{pid_});
  if (pid_ == 0 || trial_ == 0) return all;
  all.push_back(trial_);
  std::ranges::copy(os::descendants_of(trial_), std::back_inserter(all));
  return all;
}

std::optional<ForkHelper::Record> ForkHelper::read_record() {
  if (!socket_ || !os::can_read(fd())) return std::nullopt;
  std::array<char, sizeof(Record)> bytes{};
  if (os::read_some(fd(), bytes) == bytes.size()) return std::bit_cast<Record>(bytes);
  socket_.close();
  return std::nullopt;
}

}  // namespace winnow::agent
