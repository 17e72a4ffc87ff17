// `winnow run`.
#include "cli/commands.h"
#include "run/session.h"

namespace winnow::cli {

int execute(const Run& run) {
  return run::run_session(run);
}

}  // namespace winnow::cli
