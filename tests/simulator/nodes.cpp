#include "simulator/nodes.h"

#include <algorithm>

#include "base/number.h"

namespace winnow::simulator {

using protocol::Ending;

constexpr Seconds kLatency = 0.05;

Nodes::Nodes(World& world, const Scenario& scenario, const Written& written)
    : world_(world), scenario_(scenario), written_(written), nodes_(scenario.offers.size()) {}

void Nodes::attach(driver::Driver& driver, std::function<void()> on_event) {
  driver_ = &driver;
  on_event_ = std::move(on_event);
  for (NodeId node; node.index() < nodes_.size(); ++node.value) join(node);
}

void Nodes::detach() {
  driver_ = nullptr;
  for (Node& node : nodes_) ++node.connection;
  for (const auto& process : processes_) {
    world_.after(world_.up_to(5), [this, pid = process.first] { processes_.erase(pid); });
  }
}

void Nodes::join(NodeId node) {
  Node& state = nodes_[node.index()];
  state.ready = false;
  state.told = {};
  driver_->on_joined(node, scenario_.offers[node.index()], world_.now());
  on_event_();
}

void Nodes::lose(NodeId node) {
  const std::int64_t connection = ++nodes_[node.index()].connection;
  nodes_[node.index()].ready = false;
  std::erase_if(processes_, [&](const auto& process) { return process.second.node == node; });
  last_message_ = world_.now();
  driver_->on_lost(node, "injected", world_.now());
  on_event_();
  world_.after(world_.up_to(10), [=, this] {
    if (nodes_[node.index()].connection == connection) join(node);
  });
}

void Nodes::occupy_gpu(NodeId node, Seconds duration) {
  nodes_[node.index()].gpu_taken = true;
  world_.after(duration, [=, this] {
    Node& state = nodes_[node.index()];
    state.gpu_taken = false;
    state.told.busy_gpus.clear();
    if (state.ready) reply(node, state.told);
  });
}

void Nodes::exhaust_memory(NodeId node, Seconds duration) {
  const auto tell = [=, this](std::optional<Bytes> left) {
    Node& state = nodes_[node.index()];
    if (!state.ready) return;
    state.told.low_memory = left;
    reply(node, state.told);
  };
  tell(kMiB);
  world_.after(duration, [=] { tell(std::nullopt); });
}

void Nodes::send(NodeId node, const protocol::ToAgent& message) {
  if (const auto* launch = std::get_if<protocol::Launch>(&message)) {
    check(written_.started.contains(launch->attempt),
          "an attempt was launched before it was recorded");
    check(!written_.finished.contains(written_.value_of.at(launch->attempt.trial)),
          "a configuration that has a result was launched again");
  }
  Node& state = nodes_[node.index()];
  state.last_to_agent = std::max(state.last_to_agent, world_.now() + world_.up_to(kLatency));
  last_message_ = world_.now();
  world_.at(state.last_to_agent, [=, this, connection = state.connection] {
    if (nodes_[node.index()].connection == connection) receive(node, message);
  });
}

void Nodes::reply(NodeId node, protocol::ToDriver message) {
  Node& state = nodes_[node.index()];
  state.last_to_driver = std::max(state.last_to_driver, world_.now() + world_.up_to(kLatency));
  if (!std::holds_alternative<protocol::Reported>(message)) last_message_ = world_.now();
  world_.at(state.last_to_driver,
            [=, this, sent = std::move(message), connection = state.connection] {
              if (driver_ == nullptr || nodes_[node.index()].connection != connection) return;
              driver_->on_message(node, sent, world_.now());
              on_event_();
            });
}

void Nodes::receive(NodeId node, const protocol::ToAgent& message) {
  Node& state = nodes_[node.index()];
  match(
      message, [&](const protocol::Setup&) { get_ready(node, state.connection); },
      [&](const protocol::Claim& claim) {
        const bool refused = state.gpu_taken && claim.gpus[0] == "0";
        if (refused) {
          ++world_.happened["refused claims"];
          state.told.busy_gpus = {{"0", "someone"}};
          reply(node, state.told);
        }
        reply(node, protocol::ClaimAnswer{claim.ticket, !refused});
      },
      [&](const protocol::Launch& order) { launch(node, order); },
      [&](const protocol::Stop& stop) {
        for (auto& [pid, process] : processes_) {
          if (process.attempt != stop.attempt) continue;
          process.ending = Ending::kStopped;
          world_.after(stop.at_once ? 0 : world_.up_to(3), [this, id = pid] { end(id, 0); });
        }
      },
      [](const auto&) { throw Violation("the driver sent what only a pool may"); });
}

void Nodes::get_ready(NodeId node, std::int64_t connection) {
  if (nodes_[node.index()].connection != connection) return;
  const bool leftovers = std::ranges::any_of(processes_, [&](const auto& process) {
    return process.second.connection != nodes_[process.second.node.index()].connection;
  });
  if (leftovers && world_.bug != Bug::kNoHandover) {
    world_.after(0.5, [=, this] { get_ready(node, connection); });
    return;
  }
  nodes_[node.index()].ready = true;
  reply(node, protocol::Ready{});
}

void Nodes::launch(NodeId node, const protocol::Launch& launch) {
  const Process process{launch.attempt, parse_integer(launch.argv.at(1)).value_or(0), node,
                        nodes_[node.index()].connection, launch.gpus};
  check(nodes_[node.index()].ready, "an attempt was launched on a node that was not ready");
  check(written_.value_of.at(launch.attempt.trial) == process.x, "a trial changed its parameters");
  check_room(process);
  const std::int64_t pid = ++pids_;
  processes_.emplace(pid, process);
  ++world_.happened["attempts"];

  const Seconds duration = world_.chance(0.3) ? world_.up_to(0.01) : world_.up_to(8);
  for (const double step : {1, 2}) {
    world_.after(duration * step / 3, [=, this] {
      if (!processes_.contains(pid) || nodes_[node.index()].connection != process.connection)
        return;
      const double loss = step == 2 ? Scenario::loss_of(process.x) : 99;
      reply(node, protocol::Reported{process.attempt, {{"loss", loss, step}}});
    });
  }
  const bool flaky = launch.attempt.number == 1 && scenario_.retries > 0 && world_.chance(0.2);
  world_.after(duration,
               [=, this] { end(pid, flaky || Scenario::always_fails(process.x) ? 1 : 0); });
}

void Nodes::check_room(const Process& process) const {
  std::int64_t cpus = scenario_.cpus_of(process.x);
  std::int64_t jobs = 1;
  Amount share = scenario_.gpus;
  for (const auto& [pid, other] : processes_) {
    check(other.x != process.x, "a configuration has two live copies");
    if (other.connection != nodes_[other.node.index()].connection) continue;
    ++jobs;
    if (other.node != process.node) continue;
    cpus += scenario_.cpus_of(other.x);
    if (other.gpus == process.gpus) share += scenario_.gpus;
  }
  check(jobs <= scenario_.jobs, "more trials ran than jobs allows");
  check(cpus <= scenario_.offers[process.node.index()].capacity.cpus.floor(),
        "CPUs were over-committed");
  check(share <= Amount::whole(1), "a GPU was over-committed");
}

void Nodes::end(std::int64_t pid, std::int64_t exit_code) {
  const auto ended = processes_.extract(pid);
  if (ended.empty()) return;
  const Process& process = ended.mapped();
  if (nodes_[process.node.index()].connection != process.connection) return;
  reply(process.node,
        protocol::Ended{
            .attempt = process.attempt, .ending = process.ending, .exit_code = exit_code});
}

bool Nodes::has_idle_slot() const {
  if (world_.now() - last_message_ < 0.5 || std::ssize(processes_) >= scenario_.jobs) return false;
  for (NodeId node; node.index() < nodes_.size(); ++node.value) {
    const Node& state = nodes_[node.index()];
    const auto running = std::ranges::count_if(
        processes_, [&](const auto& process) { return process.second.node == node; });
    if (state.ready && !state.told.low_memory &&
        running < scenario_.offers[node.index()].capacity.cpus.floor()) {
      return true;
    }
  }
  return false;
}

}  // namespace winnow::simulator
