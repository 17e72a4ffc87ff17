// The real driver, on a virtual clock, with an elastic pool of 3,000 nodes that are preempted now
// and then. It prints JSON: how busy the nodes were, and the CPU time that the driver took. The
// store is left out.
//
// It exits 1 unless every trial ran, nodes were 95% busy, and none started after the last trial.
#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <cstdio>

#include "base/json.h"
#include "driver/driver.h"
#include "run/status_file.h"
#include "simulator/world.h"
#include "support/memory_store.h"
#include "support/sweeps.h"

namespace winnow::simulator {
namespace {

constexpr std::int64_t kTrials = 150'000;
constexpr std::int64_t kNodes = 3'000;
constexpr std::int64_t kSlots = 2;
constexpr Seconds kLatency = 0.01;
constexpr Seconds kMeanLife = 4 * 3600;
constexpr Seconds kLease = 71;

class LargeCluster final : private driver::Agents, private driver::Observer {
 public:
  Table run() {
    advance_at(0);
    while (!driver_.exit_status()) check(world_.step(), "the sweep makes no progress");
    for (NodeId node; node.index() < nodes_.size(); ++node.value) vacate(node);
    const double utilization = busy_ / (held_ * kSlots);
    check(driver_.progress(0).counts[State::kCompleted] == kTrials, "a trial did not complete");
    check(most_up_ == kNodes && preemptions_ > 1000, "the cluster was not as planned");
    check(last_join_ <= last_launch_, "a node started after the last trial had been placed");
    check(utilization >= 0.95, fmt::format("utilization was only {}", utilization));
    return {{"trials", kTrials},
            {"nodes", most_up_},
            {"preemptions", preemptions_},
            {"utilization", utilization},
            {"driver_us_per_trial",
             std::chrono::duration<double, std::micro>(spent_).count() / kTrials},
            {"of_that_status_text_us",
             std::chrono::duration<double, std::micro>(spent_on_status_).count() / kTrials}};
  }

 private:
  struct Node {
    std::int64_t request = 0;
    std::optional<Seconds> up_since;
    std::map<WorkerId, Seconds> running;  // since when
  };

  template <class Work>
  void timed(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    spent_ += std::chrono::steady_clock::now() - start;
  }

  void advance_at(Seconds time) {
    if (time >= advance_at_) return;
    advance_at_ = time;
    world_.at(time, [this, time] {
      if (advance_at_ != time) return;
      advance_at_ = kNever;
      Seconds next = 0;
      timed([&] { next = driver_.advance(world_.now()); });
      for (auto& call : std::exchange(calls_, {})) call();
      advance_at(std::max(next, world_.now() + 1e-4));
    });
  }

  void tell(NodeId node, protocol::NodeEvent event) {
    timed([&] { driver_.on_event(node, std::move(event), world_.now()); });
    advance_at(world_.now());
  }

  // Dropped if that request is over by then.
  void after(Seconds delay, NodeId node, std::function<void()> event) {
    world_.after(delay,
                 [this, node, request = nodes_[node.index()].request, run = std::move(event)] {
                   if (nodes_[node.index()].request == request) run();
                 });
  }

  // The calls of the ports are put off, so that the simulation's own work is not timed.
  void request(NodeId node, config::HostRef /*host*/) override {
    nodes_.resize(std::max(nodes_.size(), node.index() + 1));
    calls_.emplace_back(
        [=, this] { after(20 + world_.up_to(40), node, [=, this] { join(node); }); });
  }

  void send(NodeId node, protocol::NodeCommand message) override {
    if (const auto* launch = std::get_if<protocol::Launch>(&message)) {
      calls_.emplace_back([this, node, worker = launch->worker] {
        last_launch_ = world_.now();
        after(kLatency, node, [=, this] { start(node, worker); });
      });
    } else if (const auto* stop = std::get_if<protocol::Stop>(&message)) {
      calls_.emplace_back([this, node, worker = stop->worker] {
        after(world_.up_to(10), node, [=, this] { end(node, worker, protocol::Ending::kStopped); });
      });
    }
  }

  void release(NodeId node, bool /*avoid*/) override {
    calls_.emplace_back([=, this] {
      ++nodes_[node.index()].request;
      after(1, node, [=, this] {
        vacate(node);
        tell(node, protocol::Gone{"released"});
      });
    });
  }

  void join(NodeId node) {
    nodes_[node.index()].up_since = last_join_ = world_.now();
    most_up_ = std::max(most_up_, ++up_);
    tell(node, protocol::Joined{"node" + std::to_string(node.value), "", {}});
    after(2, node, [=, this] { tell(node, protocol::Ready{}); });
    after(3 - (kMeanLife * std::log(1 - world_.up_to(1))), node, [=, this] { preempt(node); });
  }

  // One in four goes without notice.
  void preempt(NodeId node) {
    ++preemptions_;
    if (world_.chance(0.75)) {
      tell(node, protocol::Leaving{"it is preempted"});
      return;
    }
    vacate(node);
    tell(node, protocol::Gone{"it vanished", world_.now() + kLease});
  }

  void start(NodeId node, WorkerId worker) {
    nodes_[node.index()].running[worker] = world_.now();
    after(120 + world_.up_to(360), node,
          [=, this] { end(node, worker, protocol::Ending::kByItself); });
  }

  void end(NodeId node, WorkerId worker, protocol::Ending ending) {
    const auto ended = nodes_[node.index()].running.extract(worker);
    if (ended.empty()) return;
    busy_ += world_.now() - ended.mapped();
    tell(node, protocol::Reported{worker.attempt, {{"loss", world_.up_to(1), {}}}});
    tell(node, protocol::Ended{.worker = worker,
                               .ending = ending,
                               .exit_code = 0,
                               .duration = world_.now() - ended.mapped()});
  }

  void vacate(NodeId node) {
    Node& state = nodes_[node.index()];
    ++state.request;
    for (const auto& [worker, since] : std::exchange(state.running, {}))
      busy_ += world_.now() - since;
    if (const auto since = std::exchange(state.up_since, std::nullopt)) {
      held_ += world_.now() - *since;
      --up_;
    }
  }

  void on_notice(const driver::Notice& /*notice*/) override {}
  void on_failure(const Failure& /*failure*/) override {}
  void on_example(const protocol::MetricExample& /*example*/) override {}
  void on_shutdown(const driver::ExitStatus& /*status*/, bool /*is_draining*/,
                   std::int64_t /*running*/) override {}
  // Making the text of the status counts toward the driver's time.
  void on_status(const driver::Status& status) override {
    const auto start = std::chrono::steady_clock::now();
    status_file_.update(status);
    spent_on_status_ += std::chrono::steady_clock::now() - start;
  }

  World world_{1, Bug::kNone};
  config::Sweep sweep_ = test::sweep_of(
      fmt::format("command = ['trial', '{{x}}']\nobjective = {{ metric = 'loss', goal = 'min' }}\n"
                  "params.x = {{ min = 1, max = {} }}\nresources.cpus = 1\n"
                  "pool = {{ type = 'slurm', cpus = {}, max_nodes = {}, max_pending = 500 }}",
                  kTrials, kSlots, kNodes));
  test::MemoryStore store_;
  run::StatusFile status_file_{sweep_, 0};
  driver::Driver driver_{sweep_, {{}, "/sweep", "/lock"}, {store_, *this, *this}};
  std::vector<Node> nodes_;
  std::vector<std::function<void()>> calls_;
  Seconds advance_at_ = kNever;
  std::chrono::steady_clock::duration spent_{};
  std::chrono::steady_clock::duration spent_on_status_{};
  Seconds busy_ = 0;
  Seconds held_ = 0;
  Seconds last_join_ = 0;
  Seconds last_launch_ = 0;
  std::int64_t up_ = 0;
  std::int64_t most_up_ = 0;
  std::int64_t preemptions_ = 0;
};

}  // namespace
}  // namespace winnow::simulator

int main() {
  try {
    std::puts(winnow::to_json(winnow::simulator::LargeCluster().run()).c_str());
    return 0;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
