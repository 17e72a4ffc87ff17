// `winnow discard`.
#include "base/text.h"
#include "cli/locate.h"
#include "cli/waiting.h"
#include "store/writer.h"

namespace winnow::cli {
namespace {

class Matches final : public store::RowSink {
 public:
  void start(const std::vector<std::string>& /*columns*/) override {}
  void add(const List& row) override {
    if (row.at(1) != "discarded") trials.push_back({row.at(0).or_empty<std::int64_t>()});
  }

  std::vector<TrialId> trials;
};

}  // namespace

int execute(const Discard& discard) {
  const store::Owner owner(locate(discard.sweep));
  Matches matches;
  store::Reader(owner).results({.where = discard.where}, matches);
  if (matches.trials.empty()) {
    report::say("no trial matches, so none was discarded");
    return kExitFinished;
  }
  Link link;
  report::Console console(false, os::now());
  when_unlocked(link, console, [&] { store::Writer(owner).discard(matches.trials); });
  report::say("discarded " + count_of(std::ssize(matches.trials), "trial") +
              "; the next run is free to try the same again");
  return kExitFinished;
}

}  // namespace winnow::cli
