#include "agent/agent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "agent/cpu_pins.h"
#include "agent/gpu_claims.h"
#include "agent/keepers.h"
#include "agent/limits.h"
#include "agent/succession.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr std::size_t kMostBacklog = 256 * kKiB;
constexpr Seconds kPlacedCanWait = 0.02;
constexpr Seconds kMemoryReadingLasts = 0.05;
constexpr Seconds kLowMemoryInterval = 0.5;

// Where sweeps on one host leave their marks for each other.
std::string marks_folder() {
  return os::variable("WINNOW_HOST_LOCKS").value_or(os::exists("/dev/shm") ? "/dev/shm" : "/tmp");
}

class Agent {
 public:
  Agent(os::Fd in, os::Fd out)
      : driver_(loop_, std::move(in), std::move(out),
                {.on_data = [this](std::string_view bytes) { on_data(bytes); },
                 .on_end = [this] { close(); },
                 .on_drained = [this] { keepers_.pause_reading(false); }}) {}

  void run() {
    loop_.run_until([this] { return keepers_.all_gone(); });
    if (succession_) succession_->leave_clean();
  }

 private:
  struct Held {
    std::vector<std::int64_t> cpus;
    std::vector<std::string> gpus;
    std::optional<std::int64_t> port;
  };
  // What the Survey finds.
  struct Machine {
    bool real;
    CpuPins cpus;
    GpuClaims gpus;
  };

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
    send(protocol::Refusal{fmt::format("the agent speaks protocol {}, the driver {}",
                                       protocol::kVersion, hello.version)});
    flush();
    close();
  }

  void on(const protocol::Survey& survey) {
    Topology topology = detect_topology();
    GpuSurvey gpus = survey_gpus(survey.gpu_timeout);
    Hardware hardware;
    hardware.pinnable_cpus = std::ssize(topology.cpus);
    hardware.cpus = Amount::whole(hardware.pinnable_cpus);
    hardware.cpus = std::min(hardware.cpus, limits_.cpu_quota().value_or(hardware.cpus));
    hardware.memory = limits_.memory();
    offer_gpus(gpus, hardware);
    GpuClaims::Callbacks callbacks{.on_busy_changed = [this] { send_conditions(); },
                                   .send = [this](const auto& message) { send(message); }};
    // Not make_unique: its parts cannot be moved into place.
    machine_.reset(new Machine{topology.real, CpuPins(std::move(topology.cpus), marks_),
                               GpuClaims(loop_, marks_, std::move(gpus), std::move(callbacks))});
    send(protocol::Welcome{std::move(hardware)});
  }

  void on(protocol::Setup& setup) {
    succession_.emplace(loop_, setup.lock, [this](int lock) {
      keepers_.share(lock);
      check_memory();
      send(protocol::Ready{});
    });
    machine().gpus.trust(std::move(setup.listed_gpus));
  }

  void on(protocol::Claim& claim) { machine().gpus.claim(std::move(claim)); }

  void on(protocol::Launch& launch) {
    const AttemptId attempt = launch.attempt;
    Held& held = held_[attempt];
    held.gpus = launch.gpus;
    try {
      if (launch.cpus_to_pin > 0) pin(launch, held);
      if (launch.wants_port) give_port(launch, held);
      keepers_.launch(std::move(launch));
    } catch (const SystemError& error) {
      on_keeper_message(protocol::Ended{
          .attempt = attempt, .ending = protocol::Ending::kNotStarted, .detail = error.what()});
      return;
    }
    if (held.cpus.empty() && !held.port) return;
    // Not worth waking the driver for, while the trial is starting.
    protocol::encode(protocol::Placed{attempt, held.cpus, held.port}, outbox_);
    flush_.ring_by(os::now() + kPlacedCanWait);
  }

  void on(const protocol::Stop& stop) { keepers_.stop(stop); }

  void pin(protocol::Launch& launch, Held& held) {
    held.cpus = machine().cpus.pin(static_cast<std::size_t>(launch.cpus_to_pin),
                                   machine().gpus.numa_nodes(launch.gpus));
    std::string variable = "WINNOW_CPUS=";
    for (const std::int64_t cpu : held.cpus) variable += std::to_string(cpu) + ",";
    variable.pop_back();
    launch.variables.push_back(std::move(variable));
    if (machine().real) launch.affinity = held.cpus;
  }

  void give_port(protocol::Launch& launch, Held& held) {
    constexpr int kMostTries = 1000;
    for (int tries = 0; !held.port; ++tries) {
      if (tries == kMostTries) throw SystemError("cannot find a free port");
      if (const std::int64_t port = os::free_port(); ports_.insert(port).second) held.port = port;
    }
    for (auto* texts : {&launch.argv, &launch.variables}) {
      for (std::string& text : *texts) {
        text = replace_all(text, protocol::kPortMark, std::to_string(*held.port));
      }
    }
  }

  void on_keeper_message(const protocol::ToDriver& message) {
    if (const auto* ended = std::get_if<protocol::Ended>(&message)) {
      const Held held = std::move(held_.extract(ended->attempt).mapped());
      machine().cpus.unpin(held.cpus);
      machine().gpus.release(held.gpus);
      if (held.port) ports_.erase(*held.port);
      check_memory();  // a freed slot is when the driver would start another trial
    }
    send(message);
  }

  void check_memory() {
    const Seconds now = os::now();
    if (!low_memory_ && now - memory_read_at_ < kMemoryReadingLasts) return;
    memory_read_at_ = now;
    const Bytes available = limits_.available_memory();
    const Bytes floor = std::min(limits_.memory() / 20, 2 * kGiB);
    // It takes more to go on than to pause, so that admission does not flap.
    const bool low = available < (low_memory_ ? floor * 3 / 2 : floor);
    if (low) memory_alarm_.ring_by(now + kLowMemoryInterval);
    if (low == low_memory_.has_value()) return;
    low_memory_ = low ? std::optional(available) : std::nullopt;
    send_conditions();
  }

  void send_conditions() { send(protocol::Conditions{machine().gpus.busy(), low_memory_}); }

  void send(const protocol::ToDriver& message) {
    protocol::encode(message, outbox_);
    flush_.ring_soon();
  }

  void flush() {
    driver_.write(outbox_);
    outbox_.clear();
    if (driver_.backlog() > kMostBacklog) keepers_.pause_reading(true);
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) {
      keepers_.reap();
    } else {
      close();
    }
  }

  void close() {
    closing_ = true;
    keepers_.dismiss();
  }

  Machine& machine() {
    if (!machine_) throw protocol::BadFrame();
    return *machine_;
  }

  os::Loop loop_;
  os::Signals signals_{loop_, {SIGCHLD, SIGTERM, SIGINT, SIGHUP}, [this](int s) { on_signal(s); }};
  os::Alarm flush_{loop_, [this] { flush(); }};
  os::Alarm memory_alarm_{loop_, [this] { check_memory(); }};
  os::HostMarks marks_{marks_folder()};
  Keepers keepers_{loop_, [this](const auto& message) { on_keeper_message(message); }};
  os::Stream driver_;
  protocol::Decoder<protocol::ToAgent> decoder_;
  std::string outbox_;
  Limits limits_;
  std::unique_ptr<Machine> machine_;
  std::optional<Succession> succession_;
  std::map<AttemptId, Held> held_;
  std::set<std::int64_t> ports_;
  std::optional<Bytes> low_memory_;
  Seconds memory_read_at_ = 0;
  bool closing_ = false;
};

}  // namespace

void run_agent() {
  os::ignore_signal(SIGPIPE);
  os::ignore_signal(SIGXFSZ);
  os::raise_fd_limit();
  os::ask_for_quick_wakeups();
  // Keepers inherit 0 and 1, and must not hold the driver's stream open.
  os::Fd in = os::take_standard_fd(STDIN_FILENO);
  os::Fd out = os::take_standard_fd(STDOUT_FILENO);
  Agent(std::move(in), std::move(out)).run();
}

}  // namespace winnow::agent
