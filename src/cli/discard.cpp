// `winnow discard` drops the matching trials from the results, so that they can run again.
#include "base/text.h"
#include "cli/commands.h"
#include "run/locate_sweep.h"
#include "run/waiting.h"
#include "store/writer.h"

namespace winnow::cli {
namespace {

class MatchingTrials final : public store::RowSink {
 public:
  void start(const std::vector<std::string>& /*columns*/) override {}
  void add(const List& row) override {
    if (row.at(1) != "discarded") trials.push_back({row.at(0).or_empty<std::int64_t>()});
  }

  std::vector<TrialId> trials;
};

}  // namespace

int execute(const Discard& discard) {
  const store::SweepLock lock(run::locate(discard.sweep));
  MatchingTrials matches;
  store::Reader(lock).results({.where = discard.where}, matches);
  if (matches.trials.empty()) {
    terminal::say("no trial matches, so none was discarded");
    return kExitFinished;
  }
  run::Runtime runtime;
  terminal::Console console(false, os::now());
  run::when_unlocked(runtime, console, [&] { store::Writer(lock).discard(matches.trials); });
  terminal::say("discarded " + count_of(std::ssize(matches.trials), "trial") +
                "; the next run is free to try the same again");
  return kExitFinished;
}

}  // namespace winnow::cli
