// Manages the imports of functions on this node. There is one for each set of variables that it
// runs under, since libraries read their thread counts and devices only once.
//
// Each import has a fork server, or else is known to need a fresh process for each trial.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/fork_server.h"
#include "agent/import_folder.h"
#include "agent/keepers.h"
#include "python/hook.h"

namespace winnow::agent {

class FunctionImports {
 public:
  /// This callback gets what went wrong, or empty text.
  using Done = std::function<void(const std::string&)>;

  /// `on_importing` is told whether any import is under way.
  FunctionImports(os::Loop& loop, Keepers& keepers, protocol::SendToDriver send,
                  std::function<void(bool)> on_importing);

  /// Call this before `prepare`. The hook must outlive this. Earlier imports get no more trials.
  void set_up(const python::Hook& hook, std::optional<protocol::Trees> trees);
  /// Calls `done` once trials can start without delay, which may be at once.
  void prepare(const protocol::Function& function, Done done);
  /// Returns null unless the launch calls a function whose fork server is ready. In that case the
  /// assignment is told of the import's folder.
  ForkServer* assign_server(protocol::Assignment& assignment);
  /// Call this for each worker, to add what a fork has done in its import's folder.
  void on_end(protocol::Ended& ended);
  /// Drops the callbacks that `prepare` has yet to call.
  void drop_waiting();
  void dismiss();

 private:
  struct Import {
    protocol::Function function;
    std::shared_ptr<ForkServer> server{};
    std::shared_ptr<ImportFolder> folder{};
    bool is_not_forkable = false;
    bool is_outdated = false;
    int interruptions = 0;
    std::vector<Done> waiting{};
  };

  Import* find(const protocol::Function& function);
  void start(Import& import);
  void on_ready(Import& import);
  void on_exit(ForkServer& server, const os::Reaped& exit);
  void answer_waiting(Import& import, const std::string& problem);
  void report_importing();
  void retire(Import& import);
  void retire_unused();
  void check_folders();
  void stop_using(const ImportFolder& folder);

  os::Loop& loop_;
  Keepers& keepers_;
  protocol::SendToDriver send_;
  std::function<void(bool)> on_importing_;
  std::list<Import> imports_;  // The most recently used import comes first.
  const python::Hook* hook_ = nullptr;
  std::optional<protocol::Trees> trees_;
  std::map<WorkerId, std::shared_ptr<ImportFolder>> forks_;
  os::Timer check_folders_{loop_, [this] { check_folders(); }};
  bool forks_share_files_ = false;
};

}  // namespace winnow::agent
