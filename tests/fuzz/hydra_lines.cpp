#include "base/text.h"
#include "config/sweep.h"
#include "hydra/multirun.h"
#include "target.h"

// The input is a configuration, and also a command with a word on each line.
void winnow::fuzz(std::string_view input) {
  config::Flags flags;
  flags.command = {"/no such program"};  // A glob would start it.
  config::DocumentNode document;
  if (!hydra::take_config(input, "config.yaml", flags, "/work", document)) {
    for (const std::string_view word : split(input, '\n')) flags.command.emplace_back(word);
    hydra::take_line(flags, "/work", document);
  }
  config::apply(flags, document);
  config::read_sweep(std::move(document), {"sweep", "/work"});
}
