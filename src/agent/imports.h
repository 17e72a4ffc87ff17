// The imports of a function on this node: one for each set of variables that it runs under, since
// libraries read their thread counts and devices only once.
//
// Each has a fork server, or else is known to need a fresh process for each trial.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/fork_server.h"
#include "agent/keepers.h"

namespace winnow::agent {

class Imports {
 public:
  struct Callbacks {
    std::function<void(const protocol::ToDriver&)> send;
    std::function<void(bool)> on_importing;  // whether any is under way
  };
  /// Gets what went wrong, or nothing.
  using Done = std::function<void(const std::string&)>;

  Imports(os::Loop& loop, Keepers& keepers, Callbacks callbacks);

  /// Calls `done` once trials can start without delay, which may be at once.
  void prepare(const protocol::Function& function, Done done);
  /// Runs it in a fork if it has a server. Throws SystemError if no keeper can be started.
  void launch(const protocol::Launch& launch);
  void dismiss();

 private:
  struct Import {
    protocol::Function function;
    std::shared_ptr<ForkServer> server{};
    bool is_fresh = false;
    int interruptions = 0;
    std::vector<Done> waiting{};
  };

  Import* find(const protocol::Function& function);
  void start(Import& import);
  void on_ready(Import& import);
  void on_exit(ForkServer& server, const os::Reaped& exit);
  void settle(Import& import, const std::string& problem);
  void tell_of_importing();
  void retire(Import& import);
  void retire_unused();

  os::Loop& loop_;
  Keepers& keepers_;
  Callbacks callbacks_;
  std::list<Import> imports_;  // the last used first
};

}  // namespace winnow::agent
