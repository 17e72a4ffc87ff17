#include "agent/function_imports.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr int kMostUnused = 4;
constexpr int kMostInterruptions = 2;

}  // namespace

FunctionImports::FunctionImports(os::Loop& loop, Keepers& keepers, protocol::SendToDriver send,
                                 std::function<void(bool)> on_importing)
    : loop_(loop),
      keepers_(keepers),
      send_(std::move(send)),
      on_importing_(std::move(on_importing)) {}

FunctionImports::Import* FunctionImports::find(const protocol::Function& function) {
  const auto found = std::ranges::find(imports_, function, &Import::function);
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
  if (import.is_not_forkable || (import.server && import.server->is_ready())) {
    done("");
    return;
  }
  import.waiting.push_back(std::move(done));
  if (!import.server) start(import);
}

void FunctionImports::start(Import& import) {
  try {
    import.server =
        std::make_shared<ForkServer>(loop_, import.function, [this, &import] { on_ready(import); });
  } catch (const SystemError& error) {
    answer_waiting(import, error.what());
    return;
  }
  keepers_.add_server(import.server->pid(), [this, server = import.server](const os::Reaped& exit) {
    on_exit(*server, exit);
  });
  report_importing();
}

void FunctionImports::on_ready(Import& import) {
  if (!import.server) return;
  import.interruptions = 0;
  send_(protocol::Imported{os::now() - import.server->started_at(), import.server->output()});
  answer_waiting(import, "");
}

void FunctionImports::on_exit(ForkServer& server, const os::Reaped& exit) {
  using enum ForkServer::ExitReason::Kind;
  const auto import =
      std::ranges::find(imports_, &server, [](const Import& one) { return one.server.get(); });
  if (import == imports_.end()) return;
  import->server.reset();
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

ForkServer* FunctionImports::server_for(const protocol::Launch& launch) {
  const Import* import = launch.function ? find(*launch.function) : nullptr;
  const bool forks = import != nullptr && import->server && import->server->is_ready();
  return forks ? import->server.get() : nullptr;
}

void FunctionImports::retire(Import& import) {
  import.waiting.clear();
  if (import.server) std::exchange(import.server, nullptr)->dismiss();
}

// Only a few unused servers are kept, because each holds all that its import has loaded.
void FunctionImports::retire_unused() {
  int unused = 0;
  imports_.remove_if([&](Import& import) {
    const bool is_used =
        !import.waiting.empty() || (import.server && keepers_.is_busy(import.server->pid()));
    if (is_used || ++unused <= kMostUnused) return false;
    retire(import);
    return true;
  });
}

void FunctionImports::dismiss() {
  for (Import& import : imports_) retire(import);
}

}  // namespace winnow::agent
