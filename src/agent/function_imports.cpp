#include "agent/function_imports.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr int kMostUnused = 4;
constexpr int kMostInterruptions = 2;
constexpr Seconds kCheckInterval = 2;

}  // namespace

FunctionImports::FunctionImports(os::Loop& loop, Keepers& keepers, protocol::SendToDriver send,
                                 std::function<void(bool)> on_importing)
    : loop_(loop),
      keepers_(keepers),
      send_(std::move(send)),
      on_importing_(std::move(on_importing)) {}

void FunctionImports::set_up(const python::Hook& hook, std::optional<protocol::Trees> trees) {
  hook_ = &hook;
  trees_ = std::move(trees);
  for (Import& import : imports_) import.is_outdated = true;
  retire_unused();
}

FunctionImports::Import* FunctionImports::find(const protocol::Function& function) {
  const auto found = std::ranges::find_if(
      imports_, [&](const Import& one) { return !one.is_outdated && one.function == function; });
  if (found == imports_.end()) return nullptr;
  imports_.splice(imports_.begin(), imports_, found);
  return &*found;
}

void FunctionImports::prepare(const protocol::Function& function, Done done) {
  if (find(function) == nullptr) {
    retire_unused();
    imports_.push_front({function});
  }
  Import& import = imports_.front();
  if (import.is_not_forkable || forks_share_files_ ||
      (import.server && import.server->is_ready())) {
    done("");
    return;
  }
  import.waiting.push_back(std::move(done));
  if (!import.server) start(import);
}

void FunctionImports::start(Import& import) {
  try {
    protocol::Function function = import.function;
    if (trees_) {
      import.folder = std::make_shared<ImportFolder>(*trees_, function.overwrites);
      import.folder->place(function);
    }
    if (hook_ != nullptr) hook_->add_to(function.variables);
    import.server =
        std::make_shared<ForkServer>(loop_, function, [this, &import] { on_ready(import); });
  } catch (const SystemError& error) {
    answer_waiting(import, error.what());
    return;
  }
  // The folder stays until the server has run its exit functions.
  keepers_.add_server(import.server->pid(),
                      [this, server = import.server,
                       folder = import.folder](const os::Reaped& exit) { on_exit(*server, exit); });
  report_importing();
}

void FunctionImports::on_ready(Import& import) {
  if (!import.server) return;
  import.interruptions = 0;
  if (import.folder) import.folder->on_imported();
  send_(protocol::Imported{os::now() - import.server->started_at(), import.server->output()});
  answer_waiting(import, "");
}

void FunctionImports::on_exit(ForkServer& server, const os::Reaped& exit) {
  using enum ForkServer::ExitReason::Kind;
  const auto import =
      std::ranges::find(imports_, &server, [](const Import& one) { return one.server.get(); });
  if (import == imports_.end()) return;
  import->server.reset();
  import->folder.reset();
  const std::string& target = import->function.target;
  const auto [kind, text] = server.explain_exit(exit);
  if (kind == kKilled && ++import->interruptions <= kMostInterruptions) {
    send_(protocol::Warning{std::nullopt, target + " is imported again, as " + text});
    if (!import->waiting.empty()) start(*import);
  } else if (kind == kNotForkable) {
    import->is_not_forkable = true;
    send_(protocol::Imported{os::now() - server.started_at(), server.output()});
    if (import->function.fork) {
      send_(protocol::Warning{
          std::nullopt, fmt::format("each trial imports {} anew, because its import {}; move that "
                                    "into the function, or set fork = false",
                                    target, text)});
    }
    answer_waiting(*import, "");
  } else {
    const std::string& output = server.output();
    answer_waiting(*import, output + (output.empty() || output.ends_with('\n') ? "" : "\n") + text);
  }
}

void FunctionImports::answer_waiting(Import& import, const std::string& problem) {
  const std::vector<Done> waiting = std::exchange(import.waiting, {});
  report_importing();
  for (const Done& done : waiting) done(problem);
}

void FunctionImports::report_importing() {
  on_importing_(
      std::ranges::any_of(imports_, [](const Import& one) { return !one.waiting.empty(); }));
}

ForkServer* FunctionImports::assign_server(protocol::Assignment& assignment) {
  const protocol::Launch& launch = assignment.launch;
  const Import* import = launch.function && !forks_share_files_ ? find(*launch.function) : nullptr;
  if (import == nullptr || !import->server || !import->server->is_ready()) return nullptr;
  if (import->folder && assignment.trees) {
    import->folder->describe(*assignment.trees);
    forks_[launch.worker] = import->folder;
    check_folders_.fire_by(os::now() + kCheckInterval);
  }
  return import->server.get();
}

void FunctionImports::on_end(protocol::Ended& ended) {
  const auto fork = forks_.extract(ended.worker);
  if (!fork) return;
  fork.mapped()->add_to(ended);
  if (!ended.why_void.empty() && fork.mapped()->check(0)) stop_using(*fork.mapped());
}

void FunctionImports::check_folders() {
  std::set<std::shared_ptr<ImportFolder>> folders;
  for (const auto& fork : forks_) folders.insert(fork.second);
  for (const auto& folder : folders) {
    if (folder->check(kCheckInterval)) stop_using(*folder);
  }
  if (!forks_.empty()) check_folders_.fire_by(os::now() + kCheckInterval);
}

void FunctionImports::stop_using(const ImportFolder& folder) {
  for (const auto& [worker, used] : forks_) {
    if (used.get() == &folder) keepers_.stop({worker, protocol::Stop::When::kKill});
  }
  if (folder.changed().empty() || std::exchange(forks_share_files_, true)) return;
  send_(protocol::Warning{
      std::nullopt,
      "each trial now imports its function anew, because forks would all write to the same " +
          quote(folder.changed()) +
          "; write to a relative path from inside the function, or set fork = false"});
}

void FunctionImports::retire(Import& import) {
  import.waiting.clear();
  import.folder.reset();
  if (import.server) std::exchange(import.server, nullptr)->dismiss();
}

// Only a few unused servers are kept, because each holds all that its import has loaded.
void FunctionImports::retire_unused() {
  int unused = 0;
  imports_.remove_if([&](Import& import) {
    const bool is_used =
        !import.waiting.empty() || (import.server && keepers_.is_busy(import.server->pid()));
    if (is_used || (!import.is_outdated && ++unused <= kMostUnused)) return false;
    retire(import);
    return true;
  });
}

void FunctionImports::drop_waiting() {
  for (Import& import : imports_) import.waiting.clear();
  report_importing();
}

void FunctionImports::dismiss() {
  for (Import& import : imports_) retire(import);
}

}  // namespace winnow::agent
