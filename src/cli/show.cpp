// `winnow show` prints all that is stored about one trial.
#include "base/json.h"
#include "cli/commands.h"
#include "run/locate_sweep.h"
#include "terminal/reproduce_command.h"
#include "terminal/status_text.h"

namespace winnow::cli {

int execute(const Show& show) {
  store::Reader reader(run::locate(show.sweep));
  const Value stored = reader.trial(show.trial);
  const List& attempts = stored["attempts"].or_empty<List>();
  Table trial = stored.or_empty<Table>();
  trial.emplace_back("command", attempts.empty() ? Value() : attempts.back()["command"]);
  trial.emplace_back("reproduce", terminal::reproduce(stored, reader.paths().folder));
  terminal::Output out;
  if (show.json) {
    out.line(to_indented_json(trial));
  } else {
    terminal::print_trial(trial, reader.paths().folder, out);
  }
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
