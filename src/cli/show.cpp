// `winnow show`.
#include "base/json.h"
#include "cli/load.h"
#include "report/pages.h"
#include "report/words.h"

namespace winnow::cli {
namespace {

// Its last attempt, with the variables that can change a result. WINNOW_DIR is a new folder, so
// that it neither resumes from the trial's checkpoints nor overwrites them.
std::string reproduce(const Value& trial, const Value& attempt) {
  std::vector<std::string> words{"env", "WINNOW_TRIAL=" + spell(trial["id"]), "WINNOW_ATTEMPT=1",
                                 "WINNOW_SEED=" + spell(trial["seed"]),
                                 "WINNOW_PARAMS=" + to_json(trial["params"])};
  for (const char* part : {"variables", "command"}) {
    for (const Value& word : attempt[part].or_empty<List>()) words.push_back(spell(word));
  }
  return report::pasteable(std::vector<std::string>{"cd", spell(attempt["workdir"])}) +
         " && WINNOW_DIR=$(mktemp -d) " + report::pasteable(words);
}

}  // namespace

int execute(const Show& show) {
  store::Reader reader(locate(show.sweep));
  const Value stored = reader.trial(show.trial);
  const List& attempts = stored["attempts"].or_empty<List>();
  Table trial = stored.or_empty<Table>();
  trial.emplace_back("command", attempts.empty() ? Value() : attempts.back()["command"]);
  trial.emplace_back("reproduce", attempts.empty() ? Value() : reproduce(stored, attempts.back()));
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
