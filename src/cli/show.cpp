// `winnow show`.
#include "base/json.h"
#include "cli/locate.h"
#include "cli/reproduce.h"
#include "report/pages.h"

namespace winnow::cli {

int execute(const Show& show) {
  store::Reader reader(locate(show.sweep));
  const Value stored = reader.trial(show.trial);
  const List& attempts = stored["attempts"].or_empty<List>();
  Table trial = stored.or_empty<Table>();
  trial.emplace_back("command", attempts.empty() ? Value() : attempts.back()["command"]);
  trial.emplace_back("reproduce", reproduce(stored, reader.layout().folder));
  report::Output out;
  if (show.json) {
    out.line(to_indented_json(trial));
  } else {
    report::print_trial(trial, reader.layout().folder, out);
  }
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
