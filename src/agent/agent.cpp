#include "agent/agent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "agent/function_imports.h"
#include "agent/keepers.h"
#include "agent/launch_queue.h"
#include "agent/lease.h"
#include "agent/node_lock.h"
#include "agent/node_resources.h"
#include "agent/private_folder.h"
#include "agent/remote_workspace.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "os/spawn.h"
#include "project/work_folder.h"
#include "protocol/codec.h"
#include "python/hook.h"

namespace winnow::agent {
namespace {

using protocol::Ending;
using When = protocol::Stop::When;

constexpr std::size_t kMostBacklog = 256 * kKiB;
constexpr Seconds kPlacedDelay = 0.02;
constexpr Seconds kTimeForLastMessages = 2;
// An agent that is not stuck exits within this time after the grace period and any lease.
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
                 .on_end = [this] { close(Session::kAbandoned); },
                 .on_drained = [this] { flush(); }}) {
    if (!lease) return;
    node_timeout_ = *lease;
    lease_.emplace(loop_, *lease, send_, [this] { on_lease_expired(); });
  }

  void run() {
    loop_.run_until([this] { return keepers_.all_gone(); });
    if (trees_) PrivateFolder::remove_idle_trees(*trees_);
    if (node_lock_) node_lock_->mark_clean_exit();
    workspace_.reset();
    if (session_ == Session::kAbandoned && !remote_.if_abandoned.empty())
      os::capture(remote_.if_abandoned, 60);
  }

 private:
  enum class Session : std::uint8_t {
    kOpen,
    kClosed,     // The agent reads no more, and exits once its keepers are gone.
    kAbandoned,  // The session is closed and the driver gone, so the agent gives its node back.
  };

  [[nodiscard]] bool is_open() const { return session_ == Session::kOpen; }

  void on_data(std::string_view bytes) {
    decoder_.feed(bytes);
    while (is_open()) {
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

  void on(const protocol::HardwareQuery& query) {
    resources_.emplace(
        loop_, query, send_,
        [this](const auto& claim, const auto& answer) { on_claimed(claim, answer); },
        [this](WorkerId worker) { return keepers_.processes_of(worker); });
    if (lease_) lease_->begin();
    send(protocol::Welcome{resources().hardware(), own_address()});
  }

  void on(protocol::Setup& setup) {
    resources().set_up(setup);
    grace_ = setup.grace;
    setup_ = setup;
    if (setup.lease)
      lease_.emplace(loop_, *setup.lease, send_, [this] { on_lease_expired(); }).begin();
    refuse_on_error([&] {
      if (setup.remote) {
        remote_ = std::move(*setup.remote);
        const RemoteWorkspace& workspace = workspace_.emplace(
            remote_, RemoteWorkspace::Callbacks{
                         .send = send_,
                         .start = [this](auto launch) { start(std::move(launch)); },
                         .give_up = [this](auto ended) { on_end(std::move(ended)); }});
        setup.lock = remote_.has_successors ? workspace.lock() : "";
      }
      if (setup.lock.empty()) {
        report_ready();
        return;
      }
      node_lock_.emplace(loop_, setup.lock, node_timeout_ + grace_ + kTimeToExit, [this](int lock) {
        keepers_.share_fd(lock);
        refuse_on_error([this] { report_ready(); });
      });
    });
  }

  void report_ready() {
    resources().check_memory();
    protocol::Ready ready = workspace_ ? workspace_->open(setup_) : protocol::Ready();
    if (setup_.lease) ready.lock = name_of_lock(setup_.lock);
    if (const auto& project = setup_.project)
      trees_ = {project->trees, project->snapshot, os::unique_token(), project->suffix};
    imports_.set_up(hook_.emplace(project::work_folder(setup_.directory)), trees_);
    send(ready);
  }

  void on(protocol::Claim& claim) { resources().claim(std::move(claim)); }

  // The import comes after the devices, as it may use them.
  void on_claimed(const protocol::Claim& claim, const protocol::ClaimAnswer& answer) {
    if (!claim.function || !answer.granted || !is_open()) {
      send(answer);
      return;
    }
    imports_.prepare(*claim.function, [this, granted = answer,
                                       gpus = claim.gpus](const std::string& problem) {
      if (!problem.empty()) resources().unclaim({gpus, granted.port});
      send(problem.empty() ? granted : protocol::ClaimAnswer{granted.ticket, false, {}, problem});
    });
  }

  void on(const protocol::Unclaim& claimed) { resources().unclaim(claimed); }

  void on(protocol::Launch& launch) {
    const WorkerId worker = launch.worker;
    workers_.insert(worker);
    resources().hold(launch);
    if (workspace_) {
      workspace_->launch(std::move(launch));
    } else {
      start(std::move(launch));
    }
    if (leaving_) on(protocol::Stop{worker, When::kKill});
  }

  void start(protocol::Launch launch) {
    const WorkerId worker = launch.worker;
    if (hook_) hook_->add_to(launch.variables);
    protocol::Assignment assignment{.launch = std::move(launch),
                                    .signalled_as_a_job = remote_.signalled_as_a_job,
                                    .trees = trees_};
    protocol::Placed placed;
    try {
      if (leaving_) throw SystemError("its node is being taken away");
      placed = resources().place(assignment);
    } catch (const SystemError& error) {
      on_end({.worker = worker, .ending = Ending::kNotStarted, .detail = error.what()});
      return;
    }
    if (!placed.cpus.empty() || placed.port) {
      // This message is not worth waking the driver for while the trial is starting.
      protocol::encode<protocol::ToDriver>(placed, outbox_);
      flush_.fire_by(os::now() + kPlacedDelay);
    }
    launches_.add(std::move(assignment));
  }

  void hand_to_keeper(protocol::Assignment& assignment) {
    if (!is_open()) throw SystemError("its node is closing");
    if (lease_) assignment.lease_expires_at = lease_->expires_at();
    ForkServer* server = imports_.assign_server(assignment);
    keepers_.launch(assignment, server);
  }

  void on_shortage(const std::string& cause) {
    if (!cause.empty()) drop_idle_.fire_soon();
    resources().set_shortage(cause);
  }

  void on(const protocol::Stop& stop) {
    if (workspace_) workspace_->stop(stop.worker);
    launches_.stop(stop.worker);
    keepers_.stop(stop);
  }

  void on(const protocol::Backpressure& backpressure) {
    paused_ = backpressure.paused;
    flush();
  }

  void on(const protocol::Pong& pong) {
    if (lease_ && lease_->renew(pong)) keepers_.renew(lease_->expires_at());
  }

  void on(const protocol::Release& /*release*/) { close(); }

  void on(const protocol::Piece& piece) {
    if (workspace_) workspace_->take(piece);
  }

  void on(const protocol::Sent& sent) {
    if (workspace_) workspace_->take(sent);
  }

  void on_keeper_end(protocol::Ended ended) {
    launches_.on_end(ended);
    on_end(std::move(ended));
  }

  void on_end(protocol::Ended ended) {
    if (lease_) lease_->check();
    if (leaving_) ended.ending = Ending::kStopped;
    imports_.on_end(ended);
    workers_.erase(ended.worker);
    resources().release(ended);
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

  // File pieces go after other messages, and only while the backlog is small.
  void flush() {
    const auto has_room = [this] {
      return driver_.backlog() + outbox_.size() < transfer::kMostBacklog;
    };
    while (workspace_ && is_open() && has_room() && workspace_->send_piece()) {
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
    abandon_.fire_by(os::now() + (workers_.empty() ? 0 : grace_) + kTimeForLastMessages);
  }

  // Unlike `close`, this still reports how the trials end, and sends their folders back.
  void leave(const std::string& why) {
    if (std::exchange(leaving_, true)) return;
    send(protocol::Leaving{why});
    stop_all_.fire_soon();
  }

  void stop_all() {
    for (const WorkerId worker : std::set(workers_)) on(protocol::Stop{worker, When::kAfterSignal});
  }

  template <class Work>
  void refuse_on_error(Work work) {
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

  void close(Session how = Session::kClosed) {
    if (is_open()) session_ = how;
    imports_.dismiss();
    keepers_.dismiss();
  }

  NodeResources& resources() {
    if (!resources_) throw protocol::BadFrame();
    return *resources_;
  }

  os::Loop loop_;
  os::Signals signals_{loop_, {SIGCHLD, SIGTERM, SIGINT, SIGHUP}, [this](int s) { on_signal(s); }};
  os::Timer flush_{loop_, [this] { flush(); }};
  os::Timer drop_idle_{loop_, [this] { keepers_.drop_idle(); }};
  os::Timer stop_all_{loop_, [this] { stop_all(); }};
  os::Timer abandon_{loop_, [this] { close(Session::kAbandoned); }};
  protocol::SendToDriver send_{[this](const protocol::ToDriver& message) { send(message); }};
  Keepers keepers_{loop_, send_,
                   [this](protocol::Ended ended) { on_keeper_end(std::move(ended)); }};
  FunctionImports imports_{loop_, keepers_, send_,
                           [this](bool busy) { resources().set_importing(busy); }};
  LaunchQueue launches_{loop_,
                        {.start = [this](auto& assignment) { hand_to_keeper(assignment); },
                         .give_up = [this](protocol::Ended ended) { on_end(std::move(ended)); },
                         .on_shortage = [this](const std::string& cause) { on_shortage(cause); }}};
  os::Stream driver_;
  protocol::Decoder<protocol::ToAgent> decoder_;
  std::string outbox_;
  std::optional<Lease> lease_;
  std::optional<NodeResources> resources_;
  std::optional<NodeLock> node_lock_;
  protocol::Setup setup_;
  std::optional<python::Hook> hook_;
  std::optional<protocol::Trees> trees_;
  protocol::Remote remote_;  // It stays empty on the driver's own machine.
  std::optional<RemoteWorkspace> workspace_;
  std::set<WorkerId> workers_;
  Seconds grace_ = 0;
  Seconds node_timeout_ = 0;
  Session session_ = Session::kOpen;
  bool leaving_ = false;  // The node may be taken away before or after the session closes.
  bool paused_ = false;
};

}  // namespace

void run_agent(std::optional<Seconds> lease) {
  // A trial is no Slurm task. Lightning and others would take their ranks from these, and then
  // start no processes of their own.
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID",
                           "SLURM_NODEID", "SLURM_GTIDS", "SLURM_NTASKS_PER_NODE",
                           "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"})
    os::unset_variable(name);
  os::raise_fd_limit();
  os::ask_for_quick_wakeups();
  // Keepers inherit 0 and 1, and must not hold the driver's stream open.
  os::Fd in = os::take_standard_fd(STDIN_FILENO);
  os::Fd out = os::take_standard_fd(STDOUT_FILENO);
  Agent(std::move(in), std::move(out), lease).run();
}

}  // namespace winnow::agent
