// Reaches a pool's hosts through ssh.
#include "base/text.h"
#include "pool/engines/hosts.h"
#include "pool/engines/kinds.h"

namespace winnow::pool {
namespace {

// Of two values for one option ssh takes the first, so `args` can undo BatchMode.
Argv ssh_command(const EngineSettings& settings, const Host& host) {
  Argv argv{"ssh"};
  argv.insert(argv.end(), settings.args.begin(), settings.args.end());
  argv.insert(argv.end(), {"-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none", "-o",
                           "ClearAllForwardings=yes", "--", host.name,
                           "exec sh -c " + shell_quote(start_shell(true))});
  return argv;
}

}  // namespace

EngineKind ssh_kind() {
  return {[](EngineParts parts) { return make_host_engine(std::move(parts), ssh_command); }};
}

}  // namespace winnow::pool
