#include "pool/engines/hosts.h"

#include <deque>
#include <map>

#include "os/host.h"

namespace winnow::pool {
namespace {

// By default an sshd, or a jump host, starts to drop connections at ten that are logging in.
constexpr std::size_t kMostLoggingIn = 8;
// A login counts toward that limit only for this long, so that dead hosts do not hold up others.
constexpr Seconds kLongestLogin = 3;

class HostEngine final : public Engine {
 public:
  HostEngine(EngineParts parts, ShellCommand shell_command, DescribeHost describe_host)
      : parts_(std::move(parts)),
        shell_command_(std::move(shell_command)),
        describe_host_(std::move(describe_host)) {}

  void request(RequestId id, const Host* host) override {
    hosts_[id] = host;
    waiting_.push_back(id);
    timer_.fire_soon();
  }

  void on_marker(RequestId id, const BootstrapMarker& /*marker*/) override {
    logging_in_.erase(id);
    timer_.fire_soon();
  }

  void describe_node(RequestId id, protocol::Joined& joined) override {
    joined.name = hosts_.at(id)->name;
    if (describe_host_) describe_host_(*hosts_.at(id), joined);
  }

  void release(RequestId id, ReleaseReason /*reason*/) override {
    hosts_.erase(id);
    logging_in_.erase(id);
    parts_.listener.on_released(id);
    timer_.fire_soon();
  }

 private:
  void start_logins() {
    const Seconds now = os::now();
    std::erase_if(logging_in_, [&](const auto& login) { return login.second <= now; });
    while (!waiting_.empty() && logging_in_.size() < kMostLoggingIn) {
      const RequestId id = waiting_.front();
      waiting_.pop_front();
      if (!hosts_.contains(id)) continue;
      logging_in_[id] = now + kLongestLogin;
      parts_.listener.connect(id, {shell_command_(parts_.settings, *hosts_.at(id))});
    }
    if (!waiting_.empty()) timer_.fire_by(logging_in_.begin()->second);
  }

  EngineParts parts_;
  ShellCommand shell_command_;
  DescribeHost describe_host_;
  os::Timer timer_{parts_.loop, [this] { start_logins(); }};
  std::map<RequestId, const Host*> hosts_;
  std::deque<RequestId> waiting_;
  std::map<RequestId, Seconds> logging_in_;  // Each login counts until this time.
};

}  // namespace

std::unique_ptr<Engine> make_host_engine(EngineParts parts, ShellCommand shell_command,
                                         DescribeHost describe_host) {
  return std::make_unique<HostEngine>(std::move(parts), std::move(shell_command),
                                      std::move(describe_host));
}

}  // namespace winnow::pool
