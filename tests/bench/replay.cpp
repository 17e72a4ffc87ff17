// Runs sweeps on learning curves that another program supplies. Each line is JSON.
//
//     in    {"sweep": TOML, "in_flight": N, "checkpoints": BOOL}
//     out   {"params": {...}}                           for each new trial
//     in    {"losses": [...], "pace": SECONDS}
//     out   {"completions": [[TRIAL, STEPS], ...], "decisions": [SECONDS,
//     ...]}
#include "support/replay.h"

#include <iostream>

#include "base/error.h"
#include "base/json.h"
#include "config/toml.h"

namespace winnow {
namespace {

test::Training ask_for_curve(const Table& params, std::int64_t /*repeat*/) {
  std::cout << to_json(Table{{"params", params}}) << '\n';
  std::string line;
  std::getline(std::cin, line);
  const Value answer = parse_json(line).value_or(Value());
  test::Training training{{}, answer["pace"].number().value_or(1)};
  for (const Value& loss : answer["losses"].or_empty<List>())
    training.reports.push_back({loss.number().value_or(NAN)});
  ensure(!training.reports.empty(), "a curve has a step");
  return training;
}

void serve() {
  for (std::string line; std::getline(std::cin, line);) {
    const Value request = parse_json(line).value_or(Value());
    const config::Sweep sweep = config::read_sweep(
        config::parse_toml(request["sweep"].or_empty<std::string>(), "sweep.toml"), {"sweep", "/"});
    const test::Replay replay(
        sweep, ask_for_curve,
        static_cast<std::size_t>(request["in_flight"].or_empty<std::int64_t>()),
        request["checkpoints"].or_empty<bool>());
    List completions;
    for (const auto& [trial, steps] : replay.completions)
      completions.emplace_back(List{trial.value, steps});
    std::cout << to_json(Table{{"completions", completions},
                               {"decisions", Value::list_of(replay.decisions)}})
              << '\n';
  }
}

}  // namespace
}  // namespace winnow

int main() {
  try {
    winnow::serve();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
