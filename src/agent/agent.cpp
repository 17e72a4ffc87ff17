#include "agent/agent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "agent/imports.h"
#include "agent/keepers.h"
#include "agent/launch_queue.h"
#include "agent/lease.h"
#include "agent/machine.h"
#include "agent/node_lock.h"
#include "agent/workspace.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "os/spawn.h"
#include "protocol/codec.h"

namespace winnow::agent {
namespace {

using protocol::Ending;
using When = protocol::Stop::When;

constexpr std::size_t kMostBacklog = 256 * kKiB;
constexpr Seconds kPlacedCanWait = 0.02;
constexpr Seconds kTimeForLastWords = 2;
// Beyond the grace period and any lease, this is enough for an agent that is not stuck to exit.
constexpr Seconds kTimeToExit = 5;

// Where ssh was used, the address at which it reached this node is known to work.
std::string own_address() {
  const std::string connection = os::variable("SSH_CONNECTION").value_or("");
  const auto fields = split(connection, ' ');
  const bool usable = fields.size() == 4 && !fields[2].starts_with("127.") && fields[2] != "::1";
  return usable ? std::string(fields[2]) : os::network_address();
}

class Agent {
 public:
  Agent(os::Fd in, os::Fd out, std::optional<Seconds> lease)
      : driver_(loop_, std::move(in), std::move(out),
                {.on_data = [this](std::string_view bytes) { on_data(bytes); },
                 .on_end = [this] { abandon(); },
                 .on_drained = [this] { flush(); }}) {
    if (!lease) return;
    node_timeout_ = *lease;
    lease_.emplace(loop_, *lease,
                   Lease::Callbacks{.ping = [this](const protocol::Ping& ping) { send(ping); },
                                    .on_expired = [this] { on_lease_expired(); }});
  }

  void run() {
    loop_.run_until([this] { return keepers_.all_gone(); });
    if (succession_) succession_->leave_clean();
    const std::vector<std::string> last_command = remote().if_abandoned;
    workspace_.reset();
    if (abandoned_ && !last_command.empty()) os::capture(last_command, 60);
  }

 private:
  void on_data(std::string_view bytes) {
    decoder_.feed(bytes);
    while (!closing_) {
      auto message = decoder_.next();
      if (!message) break;
      std::visit([this](auto& content) { this->on(content); }, *message);
    }
  }

  void on(const protocol::Hello& hello) {
    if (hello.version == protocol::kVersion) return;
    refuse(fmt::format("the agent speaks protocol {}, the driver {}", protocol::kVersion,
                       hello.version));
  }

  void on(const protocol::HardwareQuery& survey) {
    machine_.emplace(loop_, survey, [this](const auto& message) { on_machine_message(message); });
    if (lease_) lease_->begin();
    send(protocol::Welcome{machine().hardware(), own_address()});
  }

  void on(protocol::Setup& setup) {
    machine().set_up(setup);
    grace_ = setup.grace;
    or_refuse([&] {
      if (setup.remote) {
        const Workspace& workspace = workspace_.emplace(
            std::move(*setup.remote),
            Workspace::Callbacks{.send = [this](const auto& message) { send(message); },
                                 .start = [this](auto launch) { start(std::move(launch)); },
                                 .give_up = [this](auto ended) { on_end(std::move(ended)); }});
        setup.lock = remote().has_successors ? workspace.lock() : "";
      }
      if (setup.lock.empty()) {
        get_ready();
        return;
      }
      succession_.emplace(loop_, setup.lock, node_timeout_ + grace_ + kTimeToExit,
                          [this](int lock) {
                            keepers_.share(lock);
                            or_refuse([this] { get_ready(); });
                          });
    });
  }

  void get_ready() {
    machine().check_memory();
    if (workspace_) {
      workspace_->open();
    } else {
      send(protocol::Ready{});
    }
  }

  void on(protocol::Claim& claim) {
    if (claim.function) to_import_[claim.ticket] = claim;
    machine().claim(std::move(claim));
  }

  // The import comes after the devices, as it may use them.
  void on_machine_message(const protocol::ToDriver& message) {
    const auto* answer = std::get_if<protocol::ClaimAnswer>(&message);
    const auto entry = to_import_.extract(answer != nullptr ? answer->ticket : 0);
    const protocol::Claim* claim = entry ? &entry.mapped() : nullptr;
    if (claim == nullptr || !claim->function || !answer->granted || closing_) {
      send(message);
      return;
    }
    imports_.prepare(*claim->function, [this, granted = *answer,
                                        gpus = claim->gpus](const std::string& problem) {
      if (!problem.empty()) machine().unclaim({gpus, granted.port});
      send(problem.empty() ? granted : protocol::ClaimAnswer{granted.ticket, false, {}, problem});
    });
  }

  void on(const protocol::Unclaim& claimed) { machine().unclaim(claimed); }

  void on(protocol::Launch& launch) {
    const WorkerId worker = launch.worker;
    workers_.insert(worker);
    machine().hold(launch);
    if (workspace_) {
      workspace_->launch(std::move(launch));
    } else {
      start(std::move(launch));
    }
    if (leaving_) on(protocol::Stop{worker, When::kKill});
  }

  void start(protocol::Launch launch) {
    const WorkerId worker = launch.worker;
    launch.signalled_as_a_job = remote().signalled_as_a_job;
    protocol::Placed placed;
    try {
      if (leaving_) throw SystemError("its node is being taken away");
      placed = machine().place(launch);
    } catch (const SystemError& error) {
      on_end({.worker = worker, .ending = Ending::kNotStarted, .detail = error.what()});
      return;
    }
    if (!placed.cpus.empty() || placed.port) {
      // Not worth waking the driver for, while the trial is starting.
      protocol::encode(placed, outbox_);
      flush_.fire_by(os::now() + kPlacedCanWait);
    }
    launches_.add(std::move(launch));
  }

  void hand_to_keeper(protocol::Launch& launch) {
    if (closing_) throw SystemError("its node is closing");
    if (lease_) launch.lease_ends = lease_->ends();
    imports_.launch(launch);
  }

  void on_shortage(const std::string& cause) {
    if (!cause.empty()) drop_idle_.fire_soon();
    machine().set_shortage(cause);
  }

  void on(const protocol::Stop& stop) {
    if (workspace_) workspace_->stop(stop.worker);
    launches_.stop(stop.worker);
    keepers_.stop(stop);
  }

  void on(const protocol::Backpressure& pause) {
    paused_ = pause.paused;
    flush();
  }

  void on(const protocol::Pong& pong) {
    if (lease_ && lease_->renew(pong)) keepers_.renew({lease_->ends()});
  }

  void on(const protocol::Release& /*release*/) { close(); }

  static void on(const protocol::Renewal& /*renewal*/) { throw protocol::BadFrame(); }

  void on(const protocol::Listed& listed) {
    if (workspace_) workspace_->take(listed);
  }

  void on(const protocol::Piece& piece) {
    if (workspace_) workspace_->take(piece);
  }

  void on(const protocol::Sent& sent) {
    if (workspace_) or_refuse([&] { workspace_->take(sent); });
  }

  void on_keeper_message(const protocol::ToDriver& message) {
    const auto* ended = std::get_if<protocol::Ended>(&message);
    if (ended == nullptr) {
      send(message);
      return;
    }
    protocol::Ended amended = *ended;
    launches_.on_end(amended);
    on_end(std::move(amended));
  }

  void on_end(protocol::Ended ended) {
    if (lease_) lease_->check();
    if (leaving_) ended.ending = Ending::kStopped;
    workers_.erase(ended.worker);
    machine().release(ended.worker);
    if (workspace_) {
      workspace_->end(std::move(ended));
      flush_.fire_soon();
    } else {
      send(std::move(ended));
    }
  }

  void send(const protocol::ToDriver& message) {
    protocol::encode(message, outbox_);
    flush_.fire_soon();
  }

  // Files go last, and one backlog of them at a time.
  void flush() {
    const auto has_room = [this] {
      return driver_.backlog() + outbox_.size() < transfer::kMostBacklog;
    };
    while (workspace_ && !closing_ && has_room() && workspace_->send_piece()) {
    }
    driver_.write(outbox_);
    outbox_.clear();
    keepers_.pause_reading((paused_ && !leaving_) || driver_.backlog() > kMostBacklog);
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) {
      keepers_.reap();
    } else if (workspace_) {
      leave("it got " + os::signal_name(signal));
    } else {
      close();
    }
  }

  void on_lease_expired() {
    leave("it did not hear from the driver for its node_timeout");
    abandon_.fire_by(os::now() + (workers_.empty() ? 0 : grace_) + kTimeForLastWords);
  }

  // Unlike `close`, this still reports how the trials end, and sends their folders home.
  void leave(const std::string& why) {
    if (std::exchange(leaving_, true)) return;
    send(protocol::Leaving{why});
    stop_all_.fire_soon();
  }

  void stop_all() {
    for (const WorkerId worker : std::set(workers_)) on(protocol::Stop{worker, When::kAfterSignal});
  }

  template <class Work>
  void or_refuse(Work work) {
    try {
      work();
    } catch (const SystemError& error) {
      refuse(error.what());
    }
  }

  void refuse(const std::string& reason) {
    send(protocol::Refusal{reason});
    flush();
    close();
  }

  void abandon() {
    if (!closing_) abandoned_ = true;
    close();
  }

  void close() {
    closing_ = true;
    imports_.dismiss();
    keepers_.dismiss();
  }

  Machine& machine() {
    if (!machine_) throw protocol::BadFrame();
    return *machine_;
  }

  [[nodiscard]] const protocol::Remote& remote() const {
    static const protocol::Remote none;
    return workspace_ ? workspace_->remote() : none;
  }

  os::Loop loop_;
  os::Signals signals_{loop_, {SIGCHLD, SIGTERM, SIGINT, SIGHUP}, [this](int s) { on_signal(s); }};
  os::Timer flush_{loop_, [this] { flush(); }};
  os::Timer drop_idle_{loop_, [this] { keepers_.drop_idle(); }};
  os::Timer stop_all_{loop_, [this] { stop_all(); }};
  os::Timer abandon_{loop_, [this] { abandon(); }};
  Keepers keepers_{loop_, [this](const auto& message) { on_keeper_message(message); }};
  Imports imports_{loop_,
                   keepers_,
                   {.send = [this](const auto& message) { send(message); },
                    .on_importing = [this](bool busy) { machine().set_importing(busy); }}};
  LaunchQueue launches_{loop_,
                        {.start = [this](protocol::Launch& launch) { hand_to_keeper(launch); },
                         .give_up = [this](protocol::Ended ended) { on_end(std::move(ended)); },
                         .on_shortage = [this](const std::string& cause) { on_shortage(cause); }}};
  os::Stream driver_;
  protocol::Decoder<protocol::ToAgent> decoder_;
  std::string outbox_;
  std::optional<Lease> lease_;
  std::optional<Machine> machine_;
  std::optional<NodeLock> succession_;
  std::optional<Workspace> workspace_;
  std::set<WorkerId> workers_;
  std::map<std::int64_t, protocol::Claim> to_import_;  // by ticket
  Seconds grace_ = 0;
  Seconds node_timeout_ = 0;
  bool paused_ = false;
  bool leaving_ = false;
  bool closing_ = false;
  bool abandoned_ = false;
};

}  // namespace

void run_agent(std::optional<Seconds> lease) {
  os::ignore_signal(SIGPIPE);
  os::ignore_signal(SIGXFSZ);
  os::raise_fd_limit();
  os::ask_for_quick_wakeups();
  // Keepers inherit 0 and 1, and must not hold the driver's stream open.
  os::Fd in = os::take_standard_fd(STDIN_FILENO);
  os::Fd out = os::take_standard_fd(STDOUT_FILENO);
  Agent(std::move(in), std::move(out), lease).run();
}

}  // namespace winnow::agent
