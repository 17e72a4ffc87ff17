#include "simulator/results.h"

#include <algorithm>
#include <map>

#include "support/sweeps.h"

namespace winnow::simulator {
namespace {

// What the trials of one value of x, with today's data, have come to.
struct Tried {
  std::set<std::int64_t> repeats;
  bool is_pruned = false;
  bool is_spoilt = false;  // One of them failed, was cancelled or pruned itself.
};

void check_trial(const Scenario& scenario, const Written& written, const List& row) {
  const std::int64_t x = row[0].or_empty<std::int64_t>();
  const Value& state = row[2];
  if (state == "completed") {
    check(row[3] == scenario.objective_of(x, row[1].or_empty<std::int64_t>()),
          fmt::format("a result is wrong for x = {}", x));
    check(!Scenario::always_fails(x) || scenario.has_patience(), "a failing trial completed");
  } else if (state == "failed") {
    // It gets its retries again each time that its node is in doubt. A flaky one fails for good
    // only if it is cancelled meanwhile.
    const auto reruns = written.reruns.find({row[7].or_empty<std::int64_t>()});
    const std::int64_t rounds = 1 + (reruns != written.reruns.end() ? reruns->second : 0);
    const bool is_due = Scenario::always_fails(x)
                            ? row[4].number() <= rounds * (scenario.retries + 1)
                            : row[4] == 1;
    check(Scenario::always_fails(x) || row[5] != "memory", "a trial failed for its neighbours");
    const bool is_of_node = scenario.has_broken_host && row[8] == "node0";
    check(is_due || is_of_node || row[5] == "timeout", "a trial failed without cause");
  } else {
    const bool may_be_pruned =
        !scenario.has_patience() || (scenario.prunes_itself && Scenario::always_fails(x));
    check(state == "cancelled" || (state == "pruned" && may_be_pruned),
          "a trial is left " + to_text(state));
  }
}

std::map<std::int64_t, Tried> check_trials(const Scenario& scenario, const Written& written,
                                           store::Reader& reader) {
  std::map<std::int64_t, Tried> tried;
  for (const List& row : test::rows_of(
           reader,
           "select x, data, t.state, t.objective, "
           "(select count(*) from attempts where trial_id = id and outcome = 'failed'), reason, "
           "repeat, id, node, confirms from results join trials t using (id) where t.state <> "
           "'discarded' and not (confirms and t.state = 'queued')")) {
    check_trial(scenario, written, row);
    const std::int64_t x = row[0].or_empty<std::int64_t>();
    if (row[9] == 1 || row[1] != scenario.data || !scenario.has_value(x)) continue;
    Tried& one = tried[x];
    check(one.repeats.insert(row[6].or_empty<std::int64_t>()).second, "a repeat has two trials");
    one.is_pruned = one.is_pruned || row[2] == "pruned";
    one.is_spoilt = one.is_spoilt || row[2] == "failed" || row[2] == "cancelled" ||
                    (row[2] == "pruned" &&
                     reader.trial({row[7].or_empty<std::int64_t>()})["detail"] == kPrunedItself);
  }
  for (const auto& [x, one] : tried) {
    check(one.is_pruned || (one.is_spoilt && scenario.is_planned()) ||
              std::ssize(one.repeats) == scenario.repeats,
          "a repeat is missing");
  }
  if (scenario.trainings > 0) return tried;
  const std::int64_t size = std::ssize(scenario.values);
  const auto is_value = [&](const auto& entry) { return scenario.values.contains(entry.first); };
  check(std::ranges::count_if(tried, is_value) ==
            (scenario.random_trials > 0 ? std::min(scenario.random_trials, size) : size),
        "the wrong configurations were tried");
  return tried;
}

// The winners are those that no other beats, of all in today's space that could run to their end.
// Whether a rule pruned one makes no difference. A planner goes by chances, and may miss the best.
std::set<std::int64_t> winners_of(const Scenario& scenario,
                                  const std::map<std::int64_t, Tried>& tried) {
  std::map<std::int64_t, std::pair<double, double>> losses;
  for (const auto& [x, one] : tried) {
    if (one.is_spoilt || (one.is_pruned && (Scenario::always_fails(x) || scenario.is_planned())))
      continue;
    losses[x] = {Objective{"", scenario.goal}.loss(scenario.objective_of(x, scenario.data)),
                 scenario.has_cost ? Scenario::cost_of(x) : 0};
  }
  std::set<std::int64_t> winners;
  for (const auto& one : losses) {
    const auto beats_it = [own = one.second](const auto& other) {
      return other.second != own && other.second.first <= own.first &&
             other.second.second <= own.second;
    };
    if (std::ranges::none_of(losses, beats_it)) winners.insert(one.first);
  }
  return winners;
}

}  // namespace

bool check_results(const Scenario& scenario, const Written& written, const store::SweepLock& lock,
                   const Progress& progress) {
  store::Reader reader(lock);
  check(reader.overview().counts == progress.counts, "the driver's counts differ from the store's");
  const std::map<std::int64_t, Tried> tried = check_trials(scenario, written, reader);
  const std::set<std::int64_t> expected = winners_of(scenario, tried);
  const auto is_only_stopped = [](const auto& entry) {
    return entry.second.is_pruned && !entry.second.is_spoilt;
  };
  check(!scenario.is_planned() || !expected.empty() || std::ranges::none_of(tried, is_only_stopped),
        "no stopped trial was finished, though none ranks");
  std::vector<store::Ranked> best = reader.best(std::nullopt);
  // An earlier race may have put out the search's best, by a trial that was cancelled.
  if (!best.empty() && best[0].confirmation) {
    const Objective objective{"", scenario.goal};
    best = {std::ranges::min(reader.best(3), {}, [&](const store::Ranked& one) {
      return objective.loss(one.objectives[0].mean);
    })};
  }
  std::set<std::int64_t> named;
  for (const store::Ranked& ranked : best) {
    check(Value(ranked.params)["data"] == scenario.data, "a winner had other data");
    named.insert(Value(ranked.params)["x"].or_empty<std::int64_t>());
  }
  check(named == expected, fmt::format("the winners are [{}], not [{}]", fmt::join(named, " "),
                                       fmt::join(expected, " ")));
  check(best.empty() ? !progress.leader
                     : progress.leader && progress.leader->objective == best[0].objectives[0].mean,
        "the driver's leader is not the store's");
  check(test::rows_of(reader,
                      "select 1 from attempts where outcome = 'running' union all "
                      "select 1 from workers where outcome = 'running'")
            .empty(),
        "an attempt was left running");
  check(test::rows_of(
            reader,
            "select 1 from metrics group by trial_id, attempt, name, step having count(*) > 1")
            .empty(),
        "a report is stored twice");
  return !best.empty();
}

void check_race(const store::SweepLock& lock) {
  store::Reader reader(lock);
  const store::Ranked best = reader.best().at(0);
  if (!best.confirmation) throw Violation("a race has no outcome");
  // No trial here depends on its seed.
  const std::optional<Interval>& value = best.confirmation->value;
  check(!value || value->mean == best.objectives[0].mean,
        "a race has another value than the search");
}

}  // namespace winnow::simulator
