#include "agent/machine.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/topology.h"
#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr Seconds kMemoryReadingLasts = 0.05;
constexpr Seconds kLowMemoryInterval = 0.5;

// Where sweeps on one host leave their marks for each other.
std::string marks_folder() {
  return os::variable("WINNOW_HOST_LOCKS").value_or(os::exists("/dev/shm") ? "/dev/shm" : "/tmp");
}

Hardware describe(const Topology& topology, const GpuSurvey& gpus, const Limits& limits) {
  Hardware hardware;
  hardware.pinnable_cpus = std::ssize(topology.cpus);
  hardware.cpus = Amount::whole(hardware.pinnable_cpus);
  hardware.cpus = std::min(hardware.cpus, limits.cpu_quota().value_or(hardware.cpus));
  hardware.memory = limits.memory();
  offer_gpus(gpus, hardware);
  return hardware;
}

}  // namespace

Machine::Machine(os::Loop& loop, const protocol::HardwareQuery& survey, Send send)
    : Machine(loop, detect_topology(), survey_gpus(survey.gpu_timeout), std::move(send)) {}

Machine::Machine(os::Loop& loop, Topology topology, GpuSurvey gpus, Send send)
    : send_(std::move(send)),
      marks_(marks_folder()),
      hardware_(describe(topology, gpus, limits_)),
      real_(topology.real),
      cpus_(std::move(topology.cpus), marks_),
      gpus_(loop, marks_, std::move(gpus),
            {.on_busy_changed = [this] { send_conditions(); },
             .send = [this](const protocol::ToDriver& message) { pass_on(message); }}),
      memory_alarm_(loop, [this] { check_memory(); }) {}

void Machine::set_up(const protocol::Setup& setup) {
  gpus_.trust(setup.listed_gpus);
  if (setup.remote) gpus_.name_node(setup.remote->node);
}

void Machine::claim(protocol::Claim claim) {
  if (claim.wants_port) claims_for_ports_.insert(claim.ticket);
  gpus_.claim(std::move(claim));
}

void Machine::pass_on(protocol::ToDriver message) {
  auto* answer = std::get_if<protocol::ClaimAnswer>(&message);
  if (answer != nullptr && claims_for_ports_.erase(answer->ticket) > 0 && answer->granted) {
    answer->port = take_port();
  }
  send_(message);
}

void Machine::unclaim(const protocol::Unclaim& claimed) {
  gpus_.release(claimed.gpus);
  if (claimed.port) ports_.erase(*claimed.port);
}

void Machine::hold(const protocol::Launch& launch) {
  held_[launch.worker].claimed = {launch.gpus, launch.claimed_port};
}

protocol::Placed Machine::place(protocol::Launch& launch) {
  Held& held = held_.at(launch.worker);
  if (launch.cpus_to_pin > 0) {
    held.cpus =
        cpus_.pin(static_cast<std::size_t>(launch.cpus_to_pin), gpus_.numa_nodes(launch.gpus));
    launch.variables.push_back(fmt::format("WINNOW_CPUS={}", fmt::join(held.cpus, ",")));
    if (real_) launch.affinity = held.cpus;
  }
  if (launch.wants_port) {
    const std::string port = std::to_string(held.port.emplace(take_port()));
    const auto fill = [&](std::string& text) {
      text = replace_all(text, protocol::kPortMark, port);
    };
    std::ranges::for_each(launch.argv, fill);
    std::ranges::for_each(launch.variables, fill);
    std::ranges::for_each(launch.files, fill, &protocol::File::content);
    fill(launch.metrics.file);
  }
  // Any command may start torchrun, whose default port is the same for all. [env] still wins.
  if (launch.workers == 1 && !launch.function) {
    try {
      launch.variables.insert(
          launch.variables.begin(),
          fmt::format("PET_MASTER_PORT={}", held.torchrun_port.emplace(take_port())));
    } catch (const SystemError&) {
      held.torchrun_port.reset();  // A node without a network can still run other programs.
    }
  }
  return {launch.worker, held.cpus, held.port};
}

void Machine::release(WorkerId worker) {
  const Held held = std::move(held_.extract(worker).mapped());
  cpus_.unpin(held.cpus);
  unclaim(held.claimed);
  if (held.port) ports_.erase(*held.port);
  if (held.torchrun_port) ports_.erase(*held.torchrun_port);
  check_memory();  // a freed slot is when the driver would start another trial
}

std::int64_t Machine::take_port() {
  constexpr int kMostTries = 1000;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (const std::int64_t port = os::free_port(); ports_.insert(port).second) return port;
  }
  throw SystemError("cannot find a free port");
}

void Machine::check_memory() {
  const Seconds now = os::now();
  if (!low_memory_ && now - memory_read_at_ < kMemoryReadingLasts) return;
  memory_read_at_ = now;
  const Bytes available = limits_.available_memory();
  const Bytes floor = std::min(limits_.memory() / 20, 2 * kGiB);
  // It takes more to go on than to pause, so that admission does not flap.
  const bool low = available < (low_memory_ ? floor * 3 / 2 : floor);
  if (low) memory_alarm_.fire_by(now + kLowMemoryInterval);
  if (low == low_memory_.has_value()) return;
  low_memory_ = low ? std::optional(available) : std::nullopt;
  send_conditions();
}

void Machine::set_importing(bool importing) {
  if (std::exchange(importing_, importing) != importing) send_conditions();
}

void Machine::set_shortage(const std::string& cause) {
  if (std::exchange(shortage_, cause) != cause) send_conditions();
}

void Machine::send_conditions() {
  send_(protocol::Conditions{gpus_.busy(), low_memory_, importing_, shortage_});
}

}  // namespace winnow::agent
