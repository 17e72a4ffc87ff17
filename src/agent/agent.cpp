#include "agent/agent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <set>

#include "agent/driver_link.h"
#include "agent/function_imports.h"
#include "agent/keepers.h"
#include "agent/launch_queue.h"
#include "agent/lease.h"
#include "agent/node_lock.h"
#include "agent/node_resources.h"
#include "agent/private_folder.h"
#include "agent/remote_workspace.h"
#include "agent/successors.h"
#include "agent/trial_hold.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/disk.h"
#include "os/host.h"
#include "os/local_socket.h"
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
constexpr const char* kLeaseExpired = "it did not hear from the driver for its node_timeout";

// Where ssh was used, the address at which it reached this node is known to work.
std::string own_address() {
  const std::string connection = os::variable("SSH_CONNECTION").value_or("");
  const auto fields = split(connection, ' ');
  const bool usable = fields.size() == 4 && !fields[2].starts_with("127.") && fields[2] != "::1";
  return usable ? std::string(fields[2]) : os::network_address();
}

class Agent {
 public:
  Agent(os::Fd in, os::Fd out, std::optional<Seconds> lease) {
    driver_.connect(std::move(in), std::move(out));
    if (!lease) return;
    node_timeout_ = *lease;
    lease_.emplace(loop_, *lease, send_, [this] { on_lease_expired(); });
  }

  void run() {
    loop_.run_until([this] { return keepers_.all_gone(); });
    std::ranges::for_each(all_trees_, PrivateFolder::remove_idle_trees);
    hold_.reset();
    workspace_.reset();
    if (node_lock_) node_lock_->mark_clean_exit();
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

  void on(const protocol::Hello& hello) {
    if (hello.version == protocol::kVersion) return;
    if (hold_) return close();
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
    if (hold_) {
      const bool is_alike = setup.remote && setup.remote->terms == remote_.terms;
      return is_alike ? on_reconnect(setup, *setup.remote, *hold_) : close();
    }
    resources().set_up(setup);
    grace_ = setup.grace;
    setup_ = setup;
    if (setup.lease)
      lease_.emplace(loop_, *setup.lease, send_, [this] { on_lease_expired(); }).begin();
    refuse_on_error([&] {
      if (setup.remote) {
        remote_ = *setup.remote;
        const RemoteWorkspace& workspace = workspace_.emplace(
            remote_, RemoteWorkspace::Callbacks{
                         .send = send_,
                         .send_end = [this](auto ended) { tell_end(std::move(ended)); },
                         .start = [this](auto launch) { start(std::move(launch)); },
                         .give_up = [this](auto ended) { on_end(std::move(ended)); }});
        setup.lock = remote_.has_successors ? workspace.lock() : "";
        // An agent in another temporary folder cannot hand its trials over, so it must end them.
        for (const std::string& lock : remote_.earlier_locks) {
          if (lock != workspace.lock()) os::remove_file(lock + protocol::kHoldSocketSuffix);
        }
        if (os::Fd holder = os::connect_to(workspace.lock() + protocol::kHoldSocketSuffix)) {
          driver_.offer(std::move(holder), setup, [this] {
            node_lock_.reset();
            lease_.reset();
          });
        }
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
    open_project();
    if (workspace_ && remote_.hold > 0) prepare_to_hold(*workspace_);
    send(ready_);
  }

  void open_project() {
    ready_ = workspace_ ? workspace_->open(setup_) : protocol::Ready();
    if (setup_.lease) ready_.lock = name_of_lock(setup_.lock);
    if (const auto& project = setup_.project) {
      trees_ = all_trees_.emplace_back(
          protocol::Trees{project->trees, project->snapshot, os::unique_token(), project->suffix});
    }
    imports_.set_up(hooks_.emplace_back(project::work_folder(setup_.directory)), trees_);
  }

  void prepare_to_hold(RemoteWorkspace& workspace) {
    hold_.emplace(TrialHold::Parts{loop_, driver_, keepers_, workspace, workers_},
                  TrialHold::Callbacks{
                      .spool = {.send = send_,
                                .send_end = [this](auto ended) { send_end(std::move(ended)); },
                                .resume = [this](WorkerId worker) { resume(worker); },
                                .stop = [this](const auto& order) { stop(order); }},
                      .on_connection = [this](os::Fd socket) { on_connection(std::move(socket)); },
                      .on_all_suspended = [this](auto held) { report_held(std::move(held)); },
                      .on_given_up = [this] { close(); }});
  }

  [[nodiscard]] bool outlives_connection() {
    return hold_ && !leaving_ && is_open() && hold_->spool().has_adoptable();
  }

  void begin_hold() {
    if (!hold_ || !lease_) return;
    successors_.clear();
    hold_->begin(lease_->expires_at() + remote_.hold);
    imports_.drop_waiting();
    resources().drop_claims();
    paused_ = false;
    flush();
  }

  // The connection that it replaces may have been cut without an end of file.
  void on_connection(os::Fd socket) {
    if (!is_open() || leaving_) return;
    begin_hold();
    driver_.connect(std::move(socket));
  }

  void on_reconnect(const protocol::Setup& setup, const protocol::Remote& remote, TrialHold& hold) {
    const bool is_new_run = remote.shared_probe_folder != remote_.shared_probe_folder;
    remote_ = remote;
    if (is_new_run) {
      resources().set_up(setup);
      grace_ = setup.grace;
      setup_ = setup;
      keepers_.retire_all();
      refuse_on_error([this] { open_project(); });
    }
    if (!is_open()) return;
    hold.end();
    lease_.emplace(loop_, remote.node_timeout, send_, [this] { on_lease_expired(); }).begin();
    hold.suspend_all();
  }

  void report_held(std::vector<protocol::HeldAttempt> held) {
    ready_.held = std::move(held);
    send(ready_);
    resources().send_conditions();
  }

  void on_suspended(WorkerId worker) {
    if (lease_) lease_->check();
    if (hold_) hold_->on_suspended(worker);
  }

  void resume(WorkerId worker) {
    if (lease_ && !leaving_) keepers_.resume(worker, lease_->expires_at());
  }

  void on(const protocol::Adopt& adopt) {
    if (!hold_) throw protocol::BadFrame();
    hold_->spool().adopt(adopt.attempt);
    flush_.fire_soon();
  }

  void on(const protocol::Forget& forget) {
    if (hold_) hold_->forget(forget.attempt);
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
    if (const auto after = launch.after) {
      successors_.add(*after, std::move(launch));
    } else {
      begin(std::move(launch));
    }
  }

  void on(const protocol::Recall& recall) {
    if (successors_.recall(recall.after)) send(protocol::Recalled{recall.after});
  }

  void begin(protocol::Launch launch) {
    const WorkerId worker = launch.worker;
    successors_.on_begin(worker.attempt);
    workers_.insert(worker);
    resources().hold(launch);
    if (hold_) hold_->spool().on_launch(launch);
    if (workspace_) {
      workspace_->launch(std::move(launch));
    } else {
      start(std::move(launch));
    }
    if (leaving_) stop({worker, When::kKill});
  }

  void start(protocol::Launch launch) {
    const WorkerId worker = launch.worker;
    if (!hooks_.empty()) hooks_.back().add_to(launch.variables);
    protocol::Assignment assignment{.launch = std::move(launch),
                                    .signalled_as_a_job = remote_.signalled_as_a_job,
                                    .trees = trees_};
    if (hold_ && hold_->spool().is_adoptable(worker.attempt)) assignment.hold = remote_.hold;
    protocol::Placed placed;
    try {
      if (leaving_) throw SystemError("its node is being taken away");
      placed = resources().place(assignment);
    } catch (const SystemError& error) {
      on_end({.worker = worker, .ending = Ending::kNotStarted, .detail = error.what()});
      return;
    }
    const bool is_news = !placed.cpus.empty() || placed.port;
    if (is_news && hold_) {
      hold_->spool().add(placed);
    } else if (is_news) {
      // This message is not worth waking the driver for while the trial is starting.
      driver_.send(placed);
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

  void on(const protocol::Stop& order) { hold_ ? hold_->spool().stop(order) : stop(order); }

  void stop(const protocol::Stop& order) {
    if (workspace_) workspace_->stop(order.worker);
    launches_.stop(order.worker);
    keepers_.stop(order);
  }

  void on(const protocol::Backpressure& backpressure) {
    paused_ = backpressure.paused;
    flush();
  }

  void on(const protocol::Pong& pong) {
    if (lease_ && lease_->renew(pong)) keepers_.renew(lease_->expires_at());
  }

  void on(const protocol::Release& /*release*/) {
    if (hold_) send(protocol::Released{});
    driver_.flush();
    close();
  }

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
    hold_ ? hold_->on_end(std::move(ended)) : send_end(std::move(ended));
  }

  void send_end(protocol::Ended ended) {
    if (workspace_) {
      workspace_->end(std::move(ended));
      flush_.fire_soon();
    } else {
      tell_end(std::move(ended));
    }
  }

  void tell_end(protocol::Ended ended) {
    std::optional<protocol::Launch> next = successors_.on_end(ended.worker.attempt);
    if (next && ended.is_uneventful() && is_open() && !leaving_ && !resources().is_short())
      ended.successor = next->worker.attempt;
    send(ended);
    if (next && ended.successor) begin(std::move(*next));
  }

  void send(const protocol::ToDriver& message) {
    // A later connection hears nothing until it is taken.
    if (!hold_ || !hold_->is_waiting()) driver_.send(message);
    flush_.fire_soon();
  }

  // Replays and file pieces go after other messages, and only while the backlog is small.
  void flush() {
    const auto send_piece = [this] {
      return (hold_ && !paused_ && hold_->spool().replay_piece()) ||
             (workspace_ && workspace_->send_piece());
    };
    bool has_more = is_open();
    while (has_more && driver_.backlog() < transfer::kMostBacklog) has_more = send_piece();
    driver_.flush();
    if (has_more && driver_.backlog() == 0) flush_.fire_soon();
    keepers_.pause_reading((paused_ && !leaving_) || driver_.backlog() > kMostBacklog);
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) {
      keepers_.reap();
    } else if (workspace_ && driver_.is_connected()) {
      leave("it got " + os::signal_name(signal));
    } else {
      close();
    }
  }

  void on_lease_expired() {
    if (hold_ && hold_->is_waiting()) return;
    if (outlives_connection()) {
      send(protocol::Refusal{kLeaseExpired});
      driver_.flush();
      begin_hold();
      return;
    }
    leave(kLeaseExpired);
    abandon_.fire_by(os::now() + (workers_.empty() ? 0 : grace_) + kTimeForLastMessages);
  }

  // Unlike `close`, this still reports how the trials end, and sends their folders back.
  void leave(const std::string& why) {
    if (std::exchange(leaving_, true)) return;
    send(protocol::Leaving{why});
    stop_all_.fire_soon();
  }

  void stop_all() {
    for (const WorkerId worker : std::set(workers_)) stop({worker, When::kAfterSignal});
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
    driver_.pause(true);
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
  Keepers keepers_{
      loop_,
      {.on_report =
           [this](const auto& report) { hold_ ? hold_->spool().add(report) : send(report); },
       .on_suspended = [this](WorkerId worker) { on_suspended(worker); },
       .on_end = [this](protocol::Ended ended) { on_keeper_end(std::move(ended)); }}};
  FunctionImports imports_{loop_, keepers_, send_,
                           [this](bool busy) { resources().set_importing(busy); }};
  LaunchQueue launches_{loop_,
                        {.start = [this](auto& assignment) { hand_to_keeper(assignment); },
                         .give_up = [this](protocol::Ended ended) { on_end(std::move(ended)); },
                         .on_shortage = [this](const std::string& cause) { on_shortage(cause); }}};
  DriverLink driver_{
      loop_,
      {.on_message =
           [this](protocol::ToAgent& message) {
             std::visit([this](auto& one) { this->on(one); }, message);
           },
       .on_end = [this] { outlives_connection() ? begin_hold() : close(Session::kAbandoned); },
       .on_drained = [this] { flush(); }}};
  std::optional<Lease> lease_;
  std::optional<NodeResources> resources_;
  std::optional<NodeLock> node_lock_;
  protocol::Setup setup_;
  std::optional<protocol::Trees> trees_;
  // Each run that the agent has served has its own of these two.
  std::vector<protocol::Trees> all_trees_;
  std::list<python::Hook> hooks_;
  protocol::Ready ready_;
  protocol::Remote remote_;  // It stays empty on the driver's own machine.
  std::optional<RemoteWorkspace> workspace_;
  std::set<WorkerId> workers_;
  Successors successors_;
  std::optional<TrialHold> hold_;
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
