// Scripts of events for a driver, with a clock that is advanced by hand.
#include "driver/driver.h"

#include <fmt/core.h>

#include <csignal>

#include "support/checks.h"
#include "support/memory_store.h"
#include "support/sweeps.h"

namespace winnow::driver {
namespace {

using protocol::Ending;

constexpr NodeId kFirst{0};
constexpr NodeId kSecond{1};
constexpr const char* kTwoHosts = "pool = { type = 'ssh', hosts = ['a', 'b'], hold = '0s' }";

class ScriptedStore final : public test::MemoryStore {
 public:
  void commit(std::span<const Change> changes) override {
    if (is_locked) throw StoreLocked();
    MemoryStore::commit(changes);
  }
  EarlierReports earlier_reports(TrialId trial) override {
    return {.names = {}, .objectives = {}, .unfinished = UnfinishedAttempt{{trial, 1}, {}}};
  }
  std::optional<QueuedTrial> next_queued(TrialId after) override {
    auto queued = MemoryStore::next_queued(after);
    if (queued) queued->past.stalls = stalls;
    return queued;
  }

  bool is_locked = false;
  std::int64_t stalls = 0;
};

class DriverTest : public testing::Test, private Agents, private Observer {
 protected:
  void start(int trials, const std::string& more = "", int slots = 1) {
    sweep_ = std::make_unique<config::Sweep>(test::sweep_of(fmt::format(
        "command = ['t', '{{x}}']\nparams.x = {{ min = 1, max = {} }}\nresources.cpus = 1\n{}",
        trials, more)));
    driver = std::make_unique<Driver>(
        *sweep_, Start{{}, "/sweep", "/lock"},
        Ports{store, *this, *this, [this](auto job) { jobs.push_back(std::move(job)); },
              recover_reports});
    for (NodeId node; node.index() < config::fixed_hosts(sweep_->pools).size(); ++node.value) {
      protocol::Joined joined{"node" + std::to_string(node.value), "", {}};
      joined.hardware.cpus = Amount::whole(slots);
      tell(node, joined);
      tell(node, protocol::Ready{.lock = joined.name});
    }
  }
  void TearDown() override { EXPECT_THAT(sent(), IsEmpty()); }

  void tell(NodeId node, protocol::NodeEvent event) {
    driver->on_event(node, std::move(event), now_);
    wait(0);
  }
  void end(NodeId node, AttemptId attempt, std::int64_t code, Ending ending = Ending::kByItself) {
    tell(node, protocol::Ended{.worker = {attempt}, .ending = ending, .exit_code = code});
  }
  // It advances the driver only when that asks to be, so that a timer which is missing shows.
  void wait(Seconds duration) {
    const Seconds until = now_ + duration;
    for (Seconds next = now_; next <= until; driver->check_invariants())
      next = driver->advance(now_ = std::max(now_, next));
    now_ = until;
  }
  std::vector<std::string> sent() { return std::exchange(sent_, {}); }
  [[nodiscard]] std::int64_t count(State state) const {
    return driver->progress(now_).counts[state];
  }
  [[nodiscard]] int exit_code() const {
    const std::optional<ExitStatus>& status = driver->exit_status();
    return status ? status->code() : -1;
  }

  ScriptedStore store;
  std::function<std::vector<Change>(const EarlierReports&)> recover_reports;
  std::vector<std::function<void()>> jobs;
  std::vector<std::pair<NodeId, AttemptId>> launched;
  std::vector<Wait::Kind> waits;
  std::unique_ptr<Driver> driver;

 private:
  void request(NodeId /*node*/, config::HostRef /*host*/) override {}
  void release(NodeId /*node*/, bool /*avoid*/) override {}
  void send(NodeId node, protocol::NodeCommand command) override {
    if (const auto* launch = std::get_if<protocol::Launch>(&command)) {
      const auto [trial, number] = launch->worker.attempt;
      launched.emplace_back(node, launch->worker.attempt);
      sent_.push_back(fmt::format("launch {}-{} on {}", trial.value, number, node.value));
    } else if (const auto* stop = std::get_if<protocol::Stop>(&command)) {
      const bool kills = stop->when == protocol::Stop::When::kKill;
      sent_.push_back(
          fmt::format("{} {}", kills ? "kill" : "stop", stop->worker.attempt.trial.value));
    }
  }
  void on_notice(const Notice& /*notice*/) override {}
  void on_failure(const Failure& /*failure*/) override {}
  void on_example(const protocol::MetricExample& /*example*/) override {}
  void on_shutdown(const ExitStatus& /*status*/, bool /*drains*/,
                   std::int64_t /*running*/) override {}
  void on_status(const Status& status) override {
    waits.clear();
    for (const Wait& one : status.waits) waits.push_back(one.kind);
  }

  std::unique_ptr<config::Sweep> sweep_;
  std::vector<std::string> sent_;
  Seconds now_ = 0;
};

TEST_F(DriverTest, AFreedSlotPullsTheNextTrial) {
  start(2);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0"));
  EXPECT_THAT(waits, ElementsAre(Wait::Kind::kResources));
  end(kFirst, {{1}, 1}, 0);
  EXPECT_THAT(sent(), ElementsAre("launch 2-1 on 0"));
  end(kFirst, {{2}, 1}, 0);
  EXPECT_EQ(exit_code(), kExitFinished);
}

TEST_F(DriverTest, NothingIsLaunchedBeforeItsStartIsCommitted) {
  store.is_locked = true;
  start(2);
  wait(5);
  EXPECT_THAT(sent(), IsEmpty());
  EXPECT_THAT(waits, ElementsAre(Wait::Kind::kStoreLocked));
  store.is_locked = false;
  wait(1);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0"));
}

TEST_F(DriverTest, OnlyItsOwnNodeAndAttemptCanEndATrial) {
  start(2, kTwoHosts);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 1"));
  end(kSecond, {{1}, 1}, 0);
  end(kFirst, {{1}, 2}, 0);
  EXPECT_EQ(count(State::kRunning), 2);
}

TEST_F(DriverTest, ARetryPausesAndCanBeCancelledMeanwhile) {
  start(2, "limits.retries = 1");
  end(kFirst, {{1}, 1}, 1);
  end(kFirst, {{2}, 1}, 1);
  driver->on_request({StopRequest::Kind::kCancel, {1}});
  wait(1.9);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 0"));
  wait(0.2);
  EXPECT_THAT(sent(), ElementsAre("launch 2-2 on 0"));
  EXPECT_EQ(count(State::kCancelled), 1);
}

TEST_F(DriverTest, ALostTrialRunsAgainOnlyAfterItsLease) {
  start(2, kTwoHosts);
  end(kSecond, {{2}, 1}, 0);
  tell(kFirst, protocol::Gone{"it vanished", 60});
  wait(59);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 1"));
  EXPECT_THAT(waits, ElementsAre(Wait::Kind::kLease));
  wait(1);
  EXPECT_THAT(sent(), ElementsAre("launch 1-2 on 1"));
}

TEST_F(DriverTest, AHostThatMayHoldATrialGetsOneTryToComeBack) {
  start(2, "pool = { type = 'ssh', hosts = ['a', 'b'] }");
  end(kSecond, {{2}, 1}, 0);
  tell(kFirst, protocol::Gone{"it vanished", 60});
  wait(70);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 1"));
  tell(kFirst, protocol::Gone{"it is out of reach"});
  wait(1);
  EXPECT_THAT(sent(), ElementsAre("launch 1-2 on 1"));
}

TEST_F(DriverTest, ALogIsReplayedInTheBackgroundWhileEventsAreHandled) {
  recover_reports = [](const EarlierReports& /*earlier*/) { return std::vector<Change>(); };
  start(2, kTwoHosts);
  end(kFirst, {{1}, 1}, 0, Ending::kLost);
  end(kSecond, {{2}, 1}, 0);
  wait(2);
  EXPECT_EQ(count(State::kCompleted), 1);
  EXPECT_THAT(waits, testing::Contains(Wait::Kind::kLogReplay));
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 1"));
  ASSERT_EQ(jobs.size(), 1);
  jobs[0]();
  wait(0);
  EXPECT_THAT(sent(), ElementsAre("launch 1-2 on 0"));
}

TEST_F(DriverTest, AShutdownEscalatesAndGivesUpOnASilentNode) {
  start(2);
  driver->stop({ExitStatus::Cause::kSignal, SIGINT});
  wait(1);
  driver->escalate();
  wait(3.9);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "stop 1", "kill 1"));
  EXPECT_EQ(exit_code(), -1);
  wait(0.2);
  EXPECT_EQ(exit_code(), kExitSignal + SIGINT);
  EXPECT_EQ(count(State::kQueued), 1);
}

TEST_F(DriverTest, ASignalRevokesAnEndThatItMayHaveCaused) {
  start(2);
  tell(kFirst, protocol::Ended{.worker = {{{1}, 1}},
                               .ending = Ending::kByItself,
                               .exit_code = 0,
                               .may_be_cut_short = true});
  EXPECT_EQ(count(State::kCompleted), 1);
  wait(1);
  driver->stop({ExitStatus::Cause::kSignal, SIGTERM});
  wait(0);
  end(kFirst, {{2}, 1}, 0);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 0", "stop 2"));
  EXPECT_EQ(count(State::kQueued), 2);
}

TEST_F(DriverTest, AStopLeavesABrokenNodesFailuresQueued) {
  start(3, kTwoHosts);
  end(kFirst, {{1}, 1}, 1);
  end(kFirst, {{3}, 1}, 1);
  EXPECT_EQ(count(State::kFailed), 2);
  driver->on_request({StopRequest::Kind::kStop});
  wait(0);
  end(kSecond, {{2}, 1}, 0, Ending::kStopped);
  EXPECT_THAT(sent(),
              ElementsAre("launch 1-1 on 0", "launch 2-1 on 1", "launch 3-1 on 0", "stop 2"));
  EXPECT_EQ(count(State::kQueued), 3);
  EXPECT_EQ(exit_code(), kExitPaused);
}

TEST_F(DriverTest, AFinishedSweepKeepsItsFailures) {
  start(2, std::string(kTwoHosts) + "\nobjective = { metric = 'loss', goal = 'min', target = 1 }");
  end(kFirst, {{1}, 1}, 1);
  tell(kSecond, protocol::Reported{{{2}, 1}, {{"loss", 0, {}}}});
  end(kSecond, {{2}, 1}, 0);
  EXPECT_THAT(sent(), ElementsAre("launch 1-1 on 0", "launch 2-1 on 1"));
  EXPECT_EQ(exit_code(), kExitFinished);
  EXPECT_EQ(count(State::kFailed), 1);
}

TEST_F(DriverTest, ATrialThatOutlastsTwoTimeLimitsFailsOnAnyNumberOfNodes) {
  store.stalls = 1;
  start(1, std::string(kTwoHosts) + "\nlimits.time = '100s'");
  tell(kFirst, protocol::Gone{"it was restarted"});
  wait(80);
  tell(kSecond, protocol::Ended{.worker = {{{1}, 2}}, .ending = Ending::kStopped, .cpu_time = 1});
  EXPECT_THAT(sent(), testing::Contains("launch 1-2 on 1"));
  EXPECT_EQ(count(State::kFailed), 1);
}

TEST_F(DriverTest, ABackgroundJobDoesNotKeepEveryNodeQuarantined) {
  start(30,
        std::string(kTwoHosts) +
            "\nobjective = { metric = 'loss', goal = 'min' }\n"
            "search = { sampler = 'tpe', trials = 20 }",
        5);
  const auto run_jobs = [this] {
    while (!jobs.empty()) {
      for (const auto& job : std::exchange(jobs, {})) job();
      wait(0);
    }
  };
  run_jobs();
  // The first failure sets the model to work, and the others close both nodes before it is done.
  for (const auto& [node, attempt] : std::exchange(launched, {})) end(node, attempt, 1);
  run_jobs();
  wait(60);
  EXPECT_EQ(sent().size(), 10);
  EXPECT_EQ(exit_code(), kExitGaveUp);
}

}  // namespace
}  // namespace winnow::driver
