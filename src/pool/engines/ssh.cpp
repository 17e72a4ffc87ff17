// Reaches a pool's hosts through ssh.
#include "base/text.h"
#include "pool/engines/hosts.h"
#include "pool/engines/kinds.h"

namespace winnow::pool {
namespace {

// Of two values for one option ssh takes the first, so `args` can undo BatchMode.
Argv run_on_host(const Argv& args, const std::string& host, const std::string& text) {
  Argv argv{"ssh"};
  argv.insert(argv.end(), args.begin(), args.end());
  argv.insert(argv.end(),
              {"-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none", "-o",
               "ClearAllForwardings=yes", "--", host, "exec sh -c " + shell_quote(text)});
  return argv;
}

Argv ssh_command(const EngineSettings& settings, const Host& host) {
  return run_on_host(settings.args, host.name, start_shell(true));
}

}  // namespace

EngineKind ssh_kind() {
  return {.make_engine =
              [](EngineParts parts) { return make_host_engine(std::move(parts), ssh_command); },
          .run_on_host = run_on_host};
}

}  // namespace winnow::pool
