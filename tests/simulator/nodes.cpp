#include "simulator/nodes.h"

#include <algorithm>

#include "base/number.h"
#include "base/overloaded.h"
#include "metrics/reader.h"

namespace winnow::simulator {

using protocol::Ending;

constexpr Seconds kLatency = 0.05;
constexpr Seconds kLease = 8;

Nodes::Nodes(World& world, const Scenario& scenario, const Written& written)
    : world_(world),
      scenario_(scenario),
      written_(written),
      nodes_(scenario.host_cpus.size() + static_cast<std::size_t>(scenario.max_nodes)) {}

void Nodes::attach(driver::Driver& driver, std::function<void()> on_event) {
  driver_ = &driver;
  on_event_ = std::move(on_event);
  for (NodeId node; scenario_.is_host(node); ++node.value) request(node, {});
  on_event_();
}

void Nodes::detach() {
  driver_ = nullptr;
  for (NodeId node; node.index() < nodes_.size(); ++node.value) {
    cut_off(node);
    nodes_[node.index()].failures = 0;
  }
}

std::vector<driver::EarlierLease> Nodes::leases() const {
  std::vector<driver::EarlierLease> all;
  for (const auto& [pid, process] : processes_) {
    const bool is_host = scenario_.is_host(process.node);
    all.push_back({is_host ? "node" + std::to_string(process.node.value) : "", lease_expires_at_});
  }
  for (const auto& [attempt, spool] : spools_) {
    const std::string name = "node" + std::to_string(spool.node.value);
    all.push_back({name, lease_expires_at_, name});
  }
  return world_.bug == Bug::kNoHandover ? std::vector<driver::EarlierLease>() : all;
}

void Nodes::tell(NodeId node, protocol::NodeEvent event) {
  driver_->on_event(node, std::move(event), world_.now());
  on_event_();
}

void Nodes::request(NodeId node, config::HostRef /*host*/) {
  nodes_.resize(std::max(nodes_.size(), node.index() + 1));
  Node& state = nodes_[node.index()];
  check(state.stage == Stage::kAbsent, "a node was requested twice");
  state.stage = Stage::kPending;
  const std::int64_t pending = count_elastic(Stage::kPending);
  check(pending <= scenario_.max_pending, "more requests were pending than max_pending allows");
  check(
      pending + count_elastic(Stage::kUp) + count_elastic(Stage::kReleased) <= scenario_.max_nodes,
      "more nodes were held than max_nodes allows");
  last_message_ = world_.now();
  world_.after(world_.up_to(4),
               [=, this, connection = state.connection] { try_to_join(node, connection); });
}

void Nodes::try_to_join(NodeId node, std::int64_t connection) {
  Node& state = nodes_[node.index()];
  if (state.connection != connection) return;
  if (!scenario_.is_host(node) && count_elastic(Stage::kUp) >= scenario_.room) {
    world_.after(1, [=, this] { try_to_join(node, connection); });
    return;
  }
  if (world_.now() < state.unreachable_until) {
    state.stage = Stage::kAbsent;
    tell(node, protocol::Gone{"unreachable"});
    return;
  }
  state.stage = Stage::kUp;
  if (!scenario_.is_host(node)) ++world_.happened["elastic nodes"];
  protocol::Joined joined{"node" + std::to_string(node.value), "address", {}};
  joined.hardware.cpus = Amount::whole(scenario_.cpus_on(node));
  joined.hardware.gpus = {{"0", "", Memory::kOfGpu}, {"1", "", Memory::kOfGpu}};
  tell(node, joined);
}

void Nodes::release(NodeId node, bool /*avoid*/) {
  Node& state = nodes_[node.index()];
  check(state.stage == Stage::kPending || state.stage == Stage::kUp, "an absent node was released");
  for (const auto& [pid, process] : processes_) {
    check(process.node != node || process.connection != state.connection,
          "a node was released with a trial on it");
  }
  if (state.stage == Stage::kPending) ++world_.happened["cancelled requests"];
  cut_off(node);
  state.stage = Stage::kReleased;
  world_.after(world_.up_to(0.3), [=, this, connection = state.connection] {
    if (nodes_[node.index()].connection != connection) return;
    nodes_[node.index()].stage = Stage::kAbsent;
    tell(node, protocol::Gone{"released"});
  });
}

void Nodes::end_lease(std::int64_t pid, std::int64_t connection) {
  const auto found = processes_.find(pid);
  if (found == processes_.end() || found->second.connection != connection) return;
  if (!is_held(found->second)) {
    processes_.erase(pid);
  } else if (found->second.ending != Ending::kByItself) {
    end(pid, 0);
  } else if (world_.bug != Bug::kNoSuspension) {
    suspend(found->second);
  }
}

void Nodes::cut_off(NodeId node) {
  Node& state = nodes_[node.index()];
  std::erase_if(spools_,
                [&](const auto& entry) { return entry.second.node == node && state.leaving; });
  for (const auto& [pid, process] : processes_) {
    if (process.node != node || process.connection != state.connection) continue;
    lease_expires_at_ = world_.now() + kLease;
    world_.after(world_.up_to(kLease),
                 [this, id = pid, connection = process.connection] { end_lease(id, connection); });
  }
  world_.after(kLease + Scenario::kHold, [=, this, connection = state.connection] {
    if (nodes_[node.index()].connection != connection + 1 ||
        nodes_[node.index()].stage == Stage::kUp)
      return;
    for (const auto& [attempt, spool] : std::map(spools_)) {
      if (spool.node == node) forget(node, attempt);
    }
  });
  ++state.connection;
  state.stage = Stage::kAbsent;
  state.ready = state.leaving = false;
  state.told = {};
  state.sent_ahead.clear();
  last_message_ = world_.now();
}

void Nodes::lose(NodeId node) {
  const Stage stage = nodes_[node.index()].stage;
  if (stage != Stage::kPending && stage != Stage::kUp) return;
  cut_off(node);
  lease_expires_at_ = world_.now() + kLease;  // a launch may have been on its way
  tell(node, protocol::Gone{"injected", world_.bug == Bug::kNoLease ? 0 : world_.now() + kLease});
}

void Nodes::partition(NodeId node) {
  if (nodes_[node.index()].stage != Stage::kUp) return;
  ++world_.happened["partitions"];
  nodes_[node.index()].unreachable_until = world_.now() + world_.up_to(2 * Scenario::kHold);
  lose(node);
}

void Nodes::preempt(NodeId node) {
  Node& state = nodes_[node.index()];
  if (!state.ready || std::exchange(state.leaving, true)) return;
  reply(node, protocol::Leaving{"injected"});
  for (const auto& [pid, process] : processes_) {
    if (process.node == node && process.connection == state.connection) stop(pid, false);
  }
}

void Nodes::signal_job(NodeId node) {
  const std::int64_t connection = nodes_[node.index()].connection;
  for (const auto& [pid, process] : std::map(processes_)) {
    if (process.node != node || process.connection != connection) continue;
    processes_.at(pid).has_handler = true;
    end(pid, 0);
  }
  world_.after(world_.bug == Bug::kLateSignal ? 5 : world_.up_to(1), [=, this] {
    if (nodes_[node.index()].connection != connection) return;
    nodes_[node.index()].leaving = false;  // It says so even if its walltime is near.
    preempt(node);
  });
}

void Nodes::expire(NodeId node) {
  if (!nodes_[node.index()].ready || scenario_.is_host(node)) return;
  nodes_[node.index()].leaving = true;
  tell(node, protocol::Expires{world_.now()});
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
  const auto say = [=, this](std::optional<Bytes> left) {
    Node& state = nodes_[node.index()];
    if (!state.ready) return;
    state.told.low_memory = left;
    reply(node, state.told);
  };
  say(kMiB);
  world_.after(duration, [=] { say(std::nullopt); });
}

void Nodes::send(NodeId node, protocol::NodeCommand message) {
  Node& state = nodes_[node.index()];
  if (const auto* launch = std::get_if<protocol::Launch>(&message)) {
    const AttemptId attempt = launch->worker.attempt;
    check(written_.started.contains(attempt), "an attempt was launched before it was recorded");
    check(!written_.finished.contains(attempt.trial),
          "a trial that has a result was launched again");
    check(state.ready, "an attempt was launched on a node that was not ready");
  }
  if (state.stage != Stage::kUp) return;
  state.last_to_agent = std::max(state.last_to_agent, world_.now() + world_.up_to(kLatency));
  last_message_ = world_.now();
  world_.at(state.last_to_agent, [=, this, connection = state.connection] {
    if (nodes_[node.index()].connection == connection) receive(node, message);
  });
}

void Nodes::reply(NodeId node, protocol::NodeEvent message) {
  Node& state = nodes_[node.index()];
  state.last_to_driver = std::max(state.last_to_driver, world_.now() + world_.up_to(kLatency));
  if (!std::holds_alternative<protocol::Reported>(message) &&
      !std::holds_alternative<protocol::GpuLoad>(message))
    last_message_ = world_.now();
  world_.at(state.last_to_driver,
            [=, this, sent = std::move(message), connection = state.connection] {
              if (nodes_[node.index()].connection == connection) tell(node, sent);
            });
}

void Nodes::receive(NodeId node, const protocol::NodeCommand& message) {
  Node& state = nodes_[node.index()];
  match(
      message, [&](const protocol::Setup&) { get_ready(node, state.connection); },
      [&](const protocol::Claim& claim) {
        const bool refused =
            state.gpu_taken && !claim.leaves_gpus_idle && std::ranges::count(claim.gpus, "0") > 0;
        if (refused) {
          ++world_.happened["refused claims"];
          state.told.busy_gpus = {{"0", "someone"}};
          reply(node, state.told);
        }
        reply(node, protocol::ClaimAnswer{claim.ticket, !refused});
      },
      [&](const protocol::Launch& order) {
        order.after ? keep_for_later(node, *order.after, order) : launch(node, order);
      },
      [&](const protocol::Recall& order) { recall(node, order.after); },
      [&](const protocol::Stop& order) {
        for (const auto& [pid, process] : processes_) {
          if (process.worker != order.worker) continue;
          if (order.when == protocol::Stop::When::kPause) {
            pause(pid);
          } else {
            stop(pid, order.when == protocol::Stop::When::kKill);
          }
        }
      },
      [&](const protocol::Adopt& order) { adopt(node, order.attempt); },
      [&](const protocol::Forget& order) { forget(node, order.attempt); },
      [](const protocol::Unclaim&) {}, [](const protocol::Backpressure&) {});
}

void Nodes::keep_for_later(NodeId node, AttemptId after, const protocol::Launch& launch) {
  const bool is_in_time = std::ranges::any_of(
      processes_, [&](const auto& entry) { return entry.second.worker.attempt == after; });
  ++world_.happened[is_in_time ? "trials sent ahead" : "trials sent ahead too late"];
  if (is_in_time) nodes_[node.index()].sent_ahead[after] = launch;
}

void Nodes::recall(NodeId node, AttemptId after) {
  Node& state = nodes_[node.index()];
  if (!state.sent_ahead.contains(after)) return;
  ++world_.happened["recalls"];
  if (world_.bug != Bug::kIgnoredRecall) state.sent_ahead.erase(after);
  reply(node, protocol::Recalled{after});
}

void Nodes::get_ready(NodeId node, std::int64_t connection) {
  if (nodes_[node.index()].connection != connection) return;
  for (auto& [pid, process] : processes_) {
    if (process.node == node && is_held(process)) suspend(process);
  }
  const bool leftovers =
      scenario_.is_host(node) && std::ranges::any_of(processes_, [&](const auto& process) {
        return process.second.node == node && !process.second.is_suspended;
      });
  if (leftovers && world_.bug != Bug::kNoHandover) {
    world_.after(0.5, [=, this] { get_ready(node, connection); });
    return;
  }
  nodes_[node.index()].ready = true;
  protocol::Ready ready{.lock = scenario_.is_host(node) ? "node" + std::to_string(node.value) : ""};
  for (const auto& [attempt, spool] : spools_) {
    if (spool.node == node) ready.held.push_back(spool.held);
  }
  reply(node, ready);
  if (scenario_.has_memory) measure_gpus(node, connection);
}

void Nodes::measure_gpus(NodeId node, std::int64_t connection) {
  if (nodes_[node.index()].connection != connection) return;
  for (const char* gpu : {"0", "1"}) {
    const protocol::GpuLoad load = memory_.load_of({node, connection}, gpu);
    if (load.holders.empty()) continue;
    if (load.holders.size() > 1 && scenario_.has_auto_gpu)
      ++world_.happened["loads of packed GPUs"];
    reply(node, load);
  }
  world_.after(0.5, [=, this] { measure_gpus(node, connection); });
}

void Nodes::take_memory(std::int64_t pid) {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return;
  Process& process = found->second;
  const protocol::Memory lack = memory_.take(pid, {process.node, process.connection},
                                             process.worker, process.x, process.gpus);
  if (lack == protocol::Memory::kNone) return;
  ++world_.happened[lack == protocol::Memory::kGpu ? "GPUs out of memory" : "hosts out of memory"];
  if (world_.bug != Bug::kSilentMemory) process.ran_out_of = lack;
  end(pid, 1);
}

void Nodes::launch(NodeId node, const protocol::Launch& launch) {
  const auto [attempt, rank] = launch.worker;
  const Process process{launch.worker, parse_integer(launch.argv.at(1)).value_or(0), node,
                        nodes_[node.index()].connection, launch.gpus};
  check(written_.value_of.at(attempt.trial) == process.x, "a trial changed its parameters");
  check(written_.started.contains(attempt), "an attempt began after it was dropped");
  check_room(process);
  const std::int64_t pid = ++pids_;
  processes_.emplace(pid, process);
  if (!launch.fingerprint.empty()) {
    spools_.try_emplace(attempt, Spool{node, {attempt, launch.fingerprint, {}}, process.connection})
        .first->second.held.gpus.push_back(launch.gpus);
  }
  ++world_.happened[launch.workers_here < launch.workers ? "workers apart from their peers"
                                                         : "workers"];
  if (nodes_[node.index()].leaving) stop(pid, true);

  if (world_.chance(0.02)) {
    ++world_.happened["shortages"];
    processes_.at(pid).ending = Ending::kShortage;
    end(pid, 0);
    return;
  }
  processes_.at(pid).has_handler = world_.chance(0.3);
  // A trial that outlasts a lease is the one that has to be suspended.
  const Seconds longest = scenario_.holds && world_.chance(0.1) ? 3 * kLease : 8;
  const Seconds duration = world_.up_to(world_.chance(0.3) ? 0.01 : longest);
  if (rank == 0 && (launch.starts_over || !scenario_.has_checkpoints))
    checkpoints_[attempt.trial] = 0;
  if (scenario_.has_broken_host && node == NodeId()) {
    world_.after(world_.up_to(0.01), [=, this] { end(pid, 1); });
    return;
  }
  if (scenario_.has_memory)
    world_.after(world_.up_to(duration / 10), [=, this] { take_memory(pid); });
  for (std::int64_t step = checkpoints_[attempt.trial] + 1; step <= Scenario::kSteps && rank == 0;
       ++step) {
    schedule(pid, duration * static_cast<double>(step) / (Scenario::kSteps + 1),
             [=, this] { print(pid, launch, step); });
  }
  const bool flaky = attempt.number == 1 && scenario_.retries > 0 && world_.chance(0.2);
  const bool fails = flaky || Scenario::always_fails(process.x);
  const bool gives_up = !flaky && fails && scenario_.prunes_itself;
  schedule(pid, duration, [=, this] {
    if (nodes_[node.index()].connection != process.connection && !is_held(process))
      return;  // it lives to its lease's end
    if (gives_up) ++world_.happened["trials that prune themselves"];
    end(pid, static_cast<int>(fails && !gives_up), gives_up);
  });
}

// A trial that is cut off goes on writing its log and its checkpoint.
void Nodes::print(std::int64_t pid, const protocol::Launch& launch, std::int64_t step) {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return;
  const Process& process = found->second;
  const std::string line =
      Scenario::line_of(process.x, parse_integer(launch.argv.at(2)).value_or(0), step);
  logs[launch.log] += line;
  checkpoints_[process.worker.attempt.trial] = step;
  metrics::Reader reader(process.worker.attempt, launch.metrics);
  reader.feed(0, line);
  for (auto& message : reader.take_messages()) {
    if (auto* reported = std::get_if<protocol::Reported>(&message))
      report(process, std::move(*reported));
  }
}

void Nodes::stop(std::int64_t pid, bool at_once) {
  processes_.at(pid).ending = Ending::kStopped;
  world_.after(at_once ? 0 : world_.up_to(3), [this, pid] { end(pid, 0); });
}

// A pause waits for a save, and the trial may get to its end meanwhile.
void Nodes::pause(std::int64_t pid) {
  ++world_.happened["pauses"];
  world_.after(world_.up_to(0.4), [this, pid] {
    if (processes_.contains(pid)) stop(pid, true);
  });
}

void Nodes::check_room(const Process& process) const {
  std::int64_t cpus = scenario_.cpus_of(process.x);
  std::set<AttemptId> jobs{process.worker.attempt};
  Amount share = scenario_.gpus;
  for (const auto& [pid, other] : processes_) {
    const AttemptId attempt = other.worker.attempt;
    if (other.is_suspended || other.worker == process.worker) continue;
    check(attempt.trial != process.worker.attempt.trial || attempt == process.worker.attempt,
          "a trial has two live copies");
    if (other.connection != nodes_[other.node.index()].connection) continue;
    check(other.x != process.x || attempt == process.worker.attempt || scenario_.repeats > 1 ||
              scenario_.confirms,
          "a configuration runs twice");
    jobs.insert(other.worker.attempt);
    if (other.node != process.node) continue;
    cpus += scenario_.cpus_of(other.x);
    if (other.gpus == process.gpus) share += scenario_.gpus;
  }
  check(std::ssize(jobs) <= scenario_.most_jobs, "more trials ran than jobs allows");
  check(cpus <= scenario_.cpus_on(process.node), "CPUs were over-committed");
  check(share <= Amount::whole(1), "a GPU was over-committed");
}

void Nodes::end(std::int64_t pid, std::int64_t exit_code, bool prunes_itself) {
  const auto ended = processes_.extract(pid);
  if (ended.empty()) return;
  const Process& process = ended.mapped();
  memory_.release(pid);
  Node& state = nodes_[process.node.index()];
  if (state.connection != process.connection && !is_held(process)) return;
  const bool is_void = process.ending != Ending::kShortage && world_.chance(0.02);
  state.failures += exit_code;
  protocol::Ended message{
      .worker = process.worker,
      .ending = process.ending,
      .exit_code = exit_code,
      .cpu_time = process.ending == Ending::kShortage ? std::nullopt : std::optional(1.0),
      .max_rss = is_void ? kMemoryOfVoid : 0,
      .may_be_cut_short = process.has_handler,
      .overwrites = std::vector<Overwrite>(is_void ? 1 : 0, {"out"}),
      .why_void = is_void ? "wrote through a link" : "",
      .ran_out_of = process.ran_out_of,
      .pruned_itself = prunes_itself && process.ending == Ending::kByItself};
  const auto next = state.sent_ahead.extract(process.worker.attempt);
  if (!next || !message.is_uneventful() || state.leaving || state.told.low_memory)
    return report(process, message);
  // A later connection hears the end without its successor.
  if (is_held(process)) spools_.at(process.worker.attempt).messages.emplace_back(message);
  message.successor = next.mapped().worker.attempt;
  reply(process.node, message);
  ++world_.happened["successors begun"];
  launch(process.node, next.mapped());
}

std::int64_t Nodes::count_elastic(Stage stage) const {
  return std::ranges::count(std::span(nodes_).subspan(scenario_.host_cpus.size()), stage,
                            &Node::stage);
}

bool Nodes::is_calm() const {
  return world_.now() - last_message_ >= 0.5 && world_.now() > lease_expires_at_ + 1;
}

// The driver waits for such a host's first answer, and counts its trials as running until then.
std::int64_t Nodes::count_cut_off() const {
  return std::ranges::count_if(
      std::span(nodes_).first(scenario_.host_cpus.size()), [&](const Node& node) {
        return scenario_.holds && node.stage != Stage::kAbsent && !node.ready;
      });
}

bool Nodes::has_pending_request() const {
  return is_calm() && count_elastic(Stage::kPending) > 0;
}

bool Nodes::has_idle_slot() const {
  if (!is_calm() || std::ssize(processes_) >= scenario_.jobs || count_cut_off() > 0) return false;
  for (NodeId node; node.index() < nodes_.size(); ++node.value) {
    const Node& state = nodes_[node.index()];
    const auto running = std::ranges::count_if(
        processes_, [&](const auto& process) { return process.second.node == node; });
    const bool may_be_quarantined = state.failures >= 3;
    if (state.ready && !state.leaving && node.index() != scenario_.drained &&
        !state.told.low_memory && !may_be_quarantined && running < scenario_.cpus_on(node)) {
      return true;
    }
  }
  return false;
}

}  // namespace winnow::simulator
