#include <utility>

#include "config/toml_writer.h"
#include "studies/optuna.h"
#include "studies/sweep_of_study.h"
#include "target.h"

void winnow::fuzz(std::string_view input) {
  const auto next_bytes = [&] { return std::string(std::exchange(input, {})); };
  const studies::Study study = studies::read_optuna_journal(next_bytes, std::nullopt);
  for (const studies::Trial& trial : study.trials)
    ensure(trial.values.empty() || trial.values.size() == study.objectives.size(), "values fit");
  config::DocumentNode document;
  studies::describe_as_sweep(study, "journal.log", document);
  config::write_toml(document);
}
