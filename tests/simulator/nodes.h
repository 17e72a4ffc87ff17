// Virtual nodes, which outlive drivers. They check each launch against all that really runs.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "driver/driver.h"
#include "simulator/faulty_ledger.h"
#include "simulator/scenario.h"

namespace winnow::simulator {

class Nodes final : public driver::Agents {
 public:
  Nodes(World& world, const Scenario& scenario, const Written& written);

  /// `on_event` follows everything that the driver is told.
  void attach(driver::Driver& driver, std::function<void()> on_event);
  /// The driver is gone. Its trials take a while to end.
  void detach();

  void send(NodeId node, const protocol::ToAgent& message) override;
  void hold_back(bool /*held*/) override {}

  void lose(NodeId node);
  void occupy_gpu(NodeId node, Seconds duration);
  void exhaust_memory(NodeId node, Seconds duration);

  /// Whether a trial that needs one CPU and no GPU could have started a while ago.
  [[nodiscard]] bool has_idle_slot() const;

 private:
  struct Process {
    AttemptId attempt;
    std::int64_t x = 0;
    NodeId node;
    std::int64_t connection = 0;
    std::vector<std::string> gpus;
    protocol::Ending ending = protocol::Ending::kByItself;
  };
  struct Node {
    std::int64_t connection = 0;  // messages of an earlier one are dropped
    bool ready = false;
    Seconds last_to_agent = 0;
    Seconds last_to_driver = 0;
    bool gpu_taken = false;  // GPU 0, by someone else
    protocol::Conditions told;
  };

  void join(NodeId node);
  void receive(NodeId node, const protocol::ToAgent& message);
  void get_ready(NodeId node, std::int64_t connection);
  void launch(NodeId node, const protocol::Launch& launch);
  void check_room(const Process& process) const;
  void end(std::int64_t pid, std::int64_t exit_code);
  void reply(NodeId node, protocol::ToDriver message);

  World& world_;
  const Scenario& scenario_;
  const Written& written_;
  driver::Driver* driver_ = nullptr;
  std::function<void()> on_event_;
  std::vector<Node> nodes_;
  std::map<std::int64_t, Process> processes_;
  std::int64_t pids_ = 0;
  Seconds last_message_ = 0;
};

}  // namespace winnow::simulator
