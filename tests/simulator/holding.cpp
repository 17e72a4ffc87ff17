// The part of the virtual nodes that keeps trials from one connection to the next.
#include "simulator/nodes.h"

namespace winnow::simulator {

bool Nodes::is_held(const Process& process) const {
  return spools_.contains(process.worker.attempt);
}

void Nodes::schedule(std::int64_t pid, Seconds delay, std::function<void()> action) {
  world_.after(delay, [this, pid, act = std::move(action)] {
    const auto found = processes_.find(pid);
    if (found == processes_.end()) return;
    // What it has put off comes first.
    if (found->second.is_suspended || !found->second.put_off.empty()) {
      found->second.put_off.push_back(act);
    } else {
      act();
    }
  });
}

void Nodes::report(const Process& process, protocol::NodeEvent message) {
  if (is_held(process)) spools_.at(process.worker.attempt).messages.push_back(message);
  if (nodes_[process.node.index()].connection == process.connection)
    reply(process.node, std::move(message));
}

// One that is being stopped ends by itself.
void Nodes::suspend(Process& process) {
  process.is_suspended = process.ending == protocol::Ending::kByItself;
}

void Nodes::adopt(NodeId node, AttemptId attempt) {
  check(!written_.started.contains({attempt.trial, attempt.number + 1}),
        "an attempt was adopted after its trial had started again");
  ++world_.happened["adoptions"];
  Spool& spool = spools_.at(attempt);
  spool.connection = nodes_[node.index()].connection;
  for (const protocol::NodeEvent& message : spool.messages) reply(node, message);
  for (auto& [pid, process] : processes_) {
    if (process.worker.attempt != attempt) continue;
    process.connection = spool.connection;
    process.is_suspended = false;
    check_room(process);
    go_on(pid);
  }
}

void Nodes::go_on(std::int64_t pid) {
  world_.after(world_.up_to(1), [this, pid] {
    const auto found = processes_.find(pid);
    if (found == processes_.end() || found->second.is_suspended || found->second.put_off.empty())
      return;
    std::vector<std::function<void()>>& put_off = found->second.put_off;
    const std::function<void()> action = put_off.front();
    put_off.erase(put_off.begin());
    action();
    go_on(pid);
  });
}

void Nodes::forget(NodeId node, AttemptId attempt) {
  spools_.erase(attempt);
  world_.happened["held trials killed"] +=
      static_cast<std::int64_t>(std::erase_if(processes_, [&](const auto& entry) {
        return entry.second.node == node && entry.second.worker.attempt == attempt;
      }));
}

}  // namespace winnow::simulator
