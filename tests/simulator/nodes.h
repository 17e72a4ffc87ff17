// Virtual nodes, which outlive drivers. They check each launch against all that really runs.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "driver/driver.h"
#include "simulator/faulty_store.h"
#include "simulator/memory.h"
#include "simulator/scenario.h"

namespace winnow::simulator {

class Nodes final : public driver::Agents {
 public:
  Nodes(World& world, const Scenario& scenario, const Written& written);

  /// `on_event` follows everything that the driver is told.
  void attach(driver::Driver& driver, std::function<void()> on_event);
  /// The driver is gone. Its trials take a while to end.
  void detach();
  /// What the next driver must be told.
  [[nodiscard]] std::vector<driver::EarlierLease> leases() const;

  void request(NodeId node, config::HostRef host) override;
  void send(NodeId node, protocol::NodeCommand message) override;
  void release(NodeId node, bool avoid) override;

  [[nodiscard]] NodeId any() { return {world_.between(0, std::ssize(nodes_) - 1)}; }
  /// It is cut off, and its trials run on until its lease ends.
  void lose(NodeId node);
  /// It is lost, and stays out of reach for a time that may be longer than its hold.
  void partition(NodeId node);
  void preempt(NodeId node);
  /// Its trials get a SIGTERM and exit 0, up to a second before its agent gets one.
  void signal_job(NodeId node);
  void expire(NodeId node);
  void occupy_gpu(NodeId node, Seconds duration);
  void exhaust_memory(NodeId node, Seconds duration);

  /// Whether an elastic pool has had a request waiting, while nothing else happened.
  [[nodiscard]] bool has_pending_request() const;

  /// Whether a trial that needs one CPU and no GPU could have started a while ago.
  [[nodiscard]] bool has_idle_slot() const;

  /// Counts the nodes that have had enough failures in this run to be quarantined.
  [[nodiscard]] std::int64_t count_suspects() const {
    return std::ranges::count_if(nodes_, [](const Node& node) { return node.failures >= 3; });
  }

  /// These are the trials' logs, by their paths.
  std::map<std::string, std::string> logs;

 private:
  struct Process {
    WorkerId worker;
    std::int64_t x = 0;
    NodeId node;
    std::int64_t connection = 0;
    std::vector<std::string> gpus;
    protocol::Ending ending = protocol::Ending::kByItself;
    bool has_handler = false;
    protocol::Memory ran_out_of = protocol::Memory::kNone;
    bool is_suspended = false;
    std::vector<std::function<void()>> put_off{};  // It does these when it goes on.
  };
  /// A host keeps this of an attempt until it is told to forget it.
  struct Spool {
    NodeId node;
    protocol::HeldAttempt held;
    std::int64_t connection = 0;
    std::vector<protocol::NodeEvent> messages{};
  };
  enum class Stage : std::uint8_t { kAbsent, kPending, kUp, kReleased };
  struct Node {
    Stage stage = Stage::kAbsent;
    bool leaving = false;
    std::int64_t failures = 0;
    std::int64_t connection = 0;  // messages of an earlier one are dropped
    bool ready = false;
    Seconds last_to_agent = 0;
    Seconds last_to_driver = 0;
    bool gpu_taken = false;  // GPU 0, by someone else
    protocol::Conditions told;
    Seconds unreachable_until = 0;
    std::map<AttemptId, protocol::Launch> sent_ahead{};  // Each waits for its key.
  };

  void tell(NodeId node, protocol::NodeEvent event);
  void try_to_join(NodeId node, std::int64_t connection);
  void cut_off(NodeId node);
  void end_lease(std::int64_t pid, std::int64_t connection);
  static void suspend(Process& process);
  void go_on(std::int64_t pid);
  void adopt(NodeId node, AttemptId attempt);
  void forget(NodeId node, AttemptId attempt);
  [[nodiscard]] bool is_held(const Process& process) const;
  /// Has the process do this after the delay, or when it is no longer suspended.
  void schedule(std::int64_t pid, Seconds delay, std::function<void()> action);
  void report(const Process& process, protocol::NodeEvent message);
  void pause(std::int64_t pid);
  void stop(std::int64_t pid, bool at_once);
  [[nodiscard]] std::int64_t count_elastic(Stage stage) const;
  [[nodiscard]] std::int64_t count_cut_off() const;
  [[nodiscard]] bool is_calm() const;
  void receive(NodeId node, const protocol::NodeCommand& message);
  void get_ready(NodeId node, std::int64_t connection);
  void launch(NodeId node, const protocol::Launch& launch);
  void keep_for_later(NodeId node, AttemptId after, const protocol::Launch& launch);
  void recall(NodeId node, AttemptId after);
  void check_room(const Process& process) const;
  void take_memory(std::int64_t pid);
  void measure_gpus(NodeId node, std::int64_t connection);
  void print(std::int64_t pid, const protocol::Launch& launch, std::int64_t step);
  void end(std::int64_t pid, std::int64_t exit_code, bool prunes_itself = false);
  void reply(NodeId node, protocol::NodeEvent message);

  World& world_;
  const Scenario& scenario_;
  const Written& written_;
  driver::Driver* driver_ = nullptr;
  std::function<void()> on_event_;
  std::vector<Node> nodes_;
  std::map<std::int64_t, Process> processes_;
  std::map<AttemptId, Spool> spools_;
  Memory memory_;
  std::map<TrialId, std::int64_t> checkpoints_;  // Each has the last step that was saved.
  std::int64_t pids_ = 0;
  Seconds last_message_ = 0;
  Seconds lease_expires_at_ = 0;  // when all that were cut off are dead
};

}  // namespace winnow::simulator
