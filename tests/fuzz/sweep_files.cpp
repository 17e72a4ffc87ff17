#include "config/sweep.h"
#include "config/toml.h"
#include "search/search.h"
#include "target.h"

void winnow::fuzz(std::string_view input) {
  const config::Sweep sweep =
      config::read_sweep(config::parse_toml(input, "sweep.toml"),
                         {"sweep", "/work", false, [](const std::string& path) { return path; }});
  search::Search search(sweep.space, sweep.search);
  for (int round = 0; round < 3; ++round) {
    const auto proposal = search.next([](const Digest&) { return false; });
    if (!proposal) return;
    ensure(sweep.space.contains(proposal->params), "a proposal is in the space");
    const auto bindings = sweep.bindings(proposal->params, {}, "/d", "1");
    ensure(!sweep.command.argv(bindings).empty(), "a command has a program");
  }
}
