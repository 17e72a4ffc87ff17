// A made-up sweep, the nodes that it runs on, and how its trials behave.
#pragma once

#include <fmt/format.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "config/pool.h"
#include "model/objective.h"
#include "simulator/world.h"

namespace winnow::simulator {

struct Scenario {
  static constexpr std::int64_t kElasticCpus = 3;
  static constexpr std::int64_t kSteps = 4;
  static constexpr Seconds kHold = 40;
  explicit Scenario(World& world)
      : random_trials(world.chance(0.25) ? world.between(3, 12) : 0),
        mixed(world.chance(0.5)),
        gpus(world.chance(0.4) ? Amount{world.between(1, 2) * 5000} : Amount{}),
        jobs(world.chance(0.3) ? world.between(1, 4) : 1000),
        retries(world.between(0, 2)),
        workers(world.chance(0.3) ? 2 : 1),
        max_nodes(world.chance(0.5) ? world.between(1, 5) : 0),
        max_pending(world.between(1, 3)),
        room(world.between(1, 4)) {
    for (std::int64_t x = world.between(4, 40); x > 0; --x) values.insert(x);
    for (std::int64_t left = world.between(max_nodes > 0 ? 0 : 1, 3); left > 0; --left) {
      host_cpus.push_back(world.between(3, 6));
    }
    draw_search(world);
    has_checkpoints = world.chance(0.5);
    has_broken_host = host_cpus.size() > 1 && workers == 1 && world.chance(0.25);
    draw_reduce(world);
    has_memory = workers == 1 && !has_broken_host && world.chance(0.4);
    has_auto_gpu = has_memory && gpus.units != 5000;
    if (has_auto_gpu) gpus = {};
    if (early_stop.empty() && world.chance(0.4)) early_stop = "type = 'auto'";
    if (is_planned() && world.chance(0.4)) trainings = repeats * world.between(3, 12);
    confirms = !has_cost && !has_broken_host && world.chance(0.25);
    holds = !has_memory && world.chance(0.7);
    prunes_itself = !has_broken_host && world.chance(0.3);
    if (world.chance(0.2)) make_fit_to_send_ahead();
  }

  void make_fit_to_send_ahead() {
    mixed = has_memory = has_auto_gpu = false;
    gpus = {};
    workers = 1;
    early_stop.clear();
    trainings = random_trials = 0;
  }

  void draw_search(World& world) {
    if (random_trials > 0 && world.chance(0.6)) sampler = world.chance(0.5) ? "tpe" : "gp";
    if (world.chance(0.3)) repeats = world.between(2, 3);
    const std::array rules{"type = 'asha', eta = 2, min_step = 1",
                           "type = 'median', min_trials = 2", "type = 'patience', steps = 1"};
    if (world.chance(0.5)) early_stop = rules.at(static_cast<std::size_t>(world.between(0, 2)));
    has_cost = early_stop.empty() && world.chance(0.3);
  }

  void draw_values(World& world) {
    for (int changes = 0; changes < 8; ++changes) {
      const std::int64_t x = world.between(2, 24);
      if (values.erase(x) == 0) values.insert(x);
    }
  }

  // A trial that patience stops has the same last and best value, but another mean.
  void draw_reduce(World& world) {
    reduce = static_cast<Reduce>(world.between(0, has_patience() ? 1 : 2));
  }

  [[nodiscard]] std::string toml() const {
    return fmt::format(
        "command = ['trial', '{{x}}', '{{data}}']\n{}\nparams.x = [{}]\nparams.data = {}\n"
        "limits = {{ jobs = {}, retries = {}, max_failures = 1000 }}\nsearch.repeats = {}\n{}\n"
        "{}{}[resources]\ncpus = 1\ngpus = {}\nworkers = {}\n{}\n{}",
        reading(), fmt::join(values, ", "), data, jobs, retries, repeats,
        random_trials > 0
            ? fmt::format("search.sampler = '{}'\nsearch.trials = {}", sampler, random_trials)
            : "",
        trainings > 0 ? fmt::format("search.trainings = {}\n", trainings) : "",
        confirms ? "search.confirm = { top = 2, repeats = 4 }\n" : "",
        has_auto_gpu ? "'auto'" : gpus.text(), workers,
        mixed ? "override = [{ when = 'x % 4 == 0', cpus = 3, workers = 1 }]" : "", pools());
  }

  [[nodiscard]] std::string reading() const {
    return fmt::format(
        "objective = [{{ metric = 'loss', goal = '{}', reduce = '{}' }}{}]\n"
        "metrics.step = 'epoch'\n{}\n{}",
        name_of(goal), name_of(reduce), has_cost ? ", { metric = 'cost', goal = 'min' }" : "",
        has_pattern ? R"(metrics.patterns.loss = 'other: (\S+)')" : "",
        early_stop.empty() ? "" : "early_stop = { " + early_stop + " }");
  }

  [[nodiscard]] std::string pools() const {
    std::string text;
    for (std::size_t host = 0; host < host_cpus.size(); ++host) {
      if (host == drained) continue;
      text += fmt::format(
          "[[pool]]\ntype = 'ssh'\nhosts = ['node{}']\nnode_timeout = '8s'\nhold = '{}s'\n", host,
          holds ? kHold : 0);
    }
    if (max_nodes == 0) return text;
    return text + fmt::format(
                      "[[pool]]\ntype = 'slurm'\ncpus = {}\ngpus = 2\nmax_nodes = {}\n"
                      "max_pending = {}\nidle_timeout = '3s'\n",
                      kElasticCpus, max_nodes, max_pending);
  }

  [[nodiscard]] bool is_host(NodeId node) const { return node.index() < host_cpus.size(); }
  // The first host stays within reach, so that the sweep has somewhere to go on.
  [[nodiscard]] bool may_partition_second_host() const {
    return holds && host_cpus.size() > 1 && !has_broken_host && !drained;
  }
  [[nodiscard]] std::int64_t cpus_on(NodeId node) const {
    return is_host(node) ? host_cpus[node.index()] : kElasticCpus;
  }
  [[nodiscard]] std::int64_t cpus_of(std::int64_t x) const { return mixed && x % 4 == 0 ? 3 : 1; }
  [[nodiscard]] bool has_value(std::int64_t x) const {
    return values.contains(x) || added.contains({x, data});
  }
  static bool always_fails(std::int64_t x) { return x % 7 == 3; }
  [[nodiscard]] bool is_planned() const { return early_stop.find("auto") != std::string::npos; }
  [[nodiscard]] bool has_patience() const {
    return early_stop.find("patience") != std::string::npos;
  }

  /// What a trial prints. No two curves cross, so early stopping has no reason to lose the best.
  static double printed(bool is_other, std::int64_t x, std::int64_t set, std::int64_t step) {
    const auto rank = static_cast<double>(is_other ? x * 11 % 41 : 41 - x);
    return rank + (100 * static_cast<double>(set)) + (step == 1 ? 0.5 : 0);
  }
  static double cost_of(std::int64_t x) { return static_cast<double>(x * 7 % 5); }
  static std::string line_of(std::int64_t x, std::int64_t set, std::int64_t step) {
    return fmt::format("epoch {} loss: {} other: {} cost: {}\n", step, printed(false, x, set, step),
                       printed(true, x, set, step), cost_of(x));
  }

  /// The objective of a trial that ran to its end, under today's definition.
  [[nodiscard]] double objective_of(std::int64_t x, std::int64_t set) const {
    const double last = printed(has_pattern, x, set, kSteps);
    if (reduce == Reduce::kMean) return last + (0.5 / kSteps);
    return reduce == Reduce::kBest && goal == Goal::kMax ? last + 0.5 : last;
  }

  std::set<std::int64_t> values;  // of the parameter x
  std::int64_t random_trials;     // 0 for the whole grid
  bool mixed;
  Amount gpus;
  std::int64_t jobs;
  std::int64_t retries;
  std::int64_t workers;
  std::int64_t max_nodes;  // of the elastic pool; 0 for none
  std::int64_t max_pending;
  std::int64_t room;  // the nodes that its engine can run at once
  std::vector<std::int64_t> host_cpus;
  std::string sampler = "random";  // of `random_trials`
  std::int64_t data = 0;           // This is the value of the other parameter, a constant.
  std::int64_t repeats = 1;
  std::string early_stop;
  std::int64_t trainings = 0;  // Only a planned search may have this budget.
  bool confirms = false;
  Goal goal = Goal::kMin;
  Reduce reduce = Reduce::kLast;
  bool has_cost = false;  // It is a second objective.
  bool has_pattern = false;
  bool has_checkpoints = false;
  bool has_memory = false;     // Trials take some, and can run out of it.
  bool prunes_itself = false;  // A trial that would always fail does that instead.
  bool has_auto_gpu = false;
  bool has_broken_host = false;        // Every trial fails at once on node0.
  bool holds = false;                  // Hosts keep their trials for the next connection.
  std::optional<std::size_t> drained;  // An edit has left this host out, until the run ends.
  std::int64_t most_jobs = jobs;       // `jobs` has been this high in this run.
  std::set<std::pair<std::int64_t, std::int64_t>> added;  // Each is an x and its data.
};

}  // namespace winnow::simulator
