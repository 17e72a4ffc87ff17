// The engine for nodes that are simply there.
#include <deque>
#include <map>

#include "base/text.h"
#include "os/host.h"
#include "pool/engine.h"
#include "pool/slurm.h"

namespace winnow::pool {
namespace {

// By default an sshd, or a jump host, starts to drop connections at ten that are logging in.
constexpr std::size_t kMostLoggingIn = 8;
constexpr Seconds kLongestTurn = 3;  // so that dead hosts do not hold up the others

// Of two values for one option ssh takes the first, so `args` can undo BatchMode.
std::vector<std::string> ssh_command(const EngineSettings& settings, const Host& host) {
  std::vector<std::string> argv{"ssh"};
  argv.insert(argv.end(), settings.args.begin(), settings.args.end());
  argv.insert(argv.end(), {"-T", "-o", "BatchMode=yes", "--", host.name,
                           "exec sh -c " + shell_quote(start_shell(true))});
  return argv;
}

class HostEngine final : public Engine {
 public:
  explicit HostEngine(EngineParts parts)
      : parts_(std::move(parts)), alarm_(parts_.loop, [this] { advance(); }) {}

  void request(Ticket ticket, const Host* host) override {
    hosts_[ticket] = host;
    waiting_.push_back(ticket);
    alarm_.fire_soon();
  }

  void on_cue(Ticket ticket, const Cue& /*cue*/) override {
    logging_in_.erase(ticket);
    alarm_.fire_soon();
  }

  void introduce(Ticket ticket, protocol::Joined& joined) override {
    const Host& host = *hosts_.at(ticket);
    joined.name = host.name;
    if (parts_.settings.type != EngineType::kSlurm) return;
    // Only a cluster that confines its jobs shows them no more than their share.
    joined.address = host.name;
    Hardware& hardware = joined.hardware;
    hardware.cpus = Amount::whole(host.allotted_cpus);
    if (const auto memory = allotted_memory(host)) hardware.memory = *memory;
  }

  void dispose(Ticket ticket, Parting /*parting*/) override {
    hosts_.erase(ticket);
    logging_in_.erase(ticket);
    disposed_.push_back(ticket);
    alarm_.fire_soon();
  }

 private:
  void advance() {
    for (const Ticket ticket : std::exchange(disposed_, {})) parts_.requester.on_disposed(ticket);
    const Seconds now = os::now();
    std::erase_if(logging_in_, [&](const auto& turn) { return turn.second <= now; });
    while (!waiting_.empty() && logging_in_.size() < kMostLoggingIn) {
      const Ticket ticket = waiting_.front();
      waiting_.pop_front();
      if (!hosts_.contains(ticket)) continue;
      logging_in_[ticket] = now + kLongestTurn;
      parts_.requester.connect(ticket, route_to(*hosts_.at(ticket)));
    }
    if (!waiting_.empty()) alarm_.fire_by(logging_in_.begin()->second);
  }

  [[nodiscard]] Route route_to(const Host& host) const {
    if (parts_.settings.type == EngineType::kSsh) return {ssh_command(parts_.settings, host)};
    if (parts_.settings.type == EngineType::kSlurm) return {step_command(parts_.settings, host)};
    return {};
  }

  EngineParts parts_;
  os::Timer alarm_;
  std::map<Ticket, const Host*> hosts_;
  std::deque<Ticket> waiting_;
  std::map<Ticket, Seconds> logging_in_;  // until when each keeps its turn
  std::vector<Ticket> disposed_;
};

}  // namespace

std::unique_ptr<Engine> make_host_engine(EngineParts parts) {
  return std::make_unique<HostEngine>(std::move(parts));
}

}  // namespace winnow::pool
