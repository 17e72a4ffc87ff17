// A made-up sweep, the nodes that it runs on, and how its trials behave.
#pragma once

#include <fmt/format.h>

#include <set>
#include <string>
#include <vector>

#include "config/pool.h"
#include "simulator/world.h"

namespace winnow::simulator {

struct Scenario {
  static constexpr std::int64_t kElasticCpus = 3;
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
    if (random_trials > 0 && world.chance(0.6)) sampler = world.chance(0.5) ? "tpe" : "gp";
  }

  [[nodiscard]] std::string toml() const {
    return fmt::format(
        "command = ['trial', '{{x}}']\nobjective = {{ metric = 'loss', goal = 'min' }}\n"
        "params.x = [{}]\nlimits = {{ jobs = {}, retries = {}, max_failures = 1000 }}\n{}\n"
        "[resources]\ncpus = 1\ngpus = {}\nworkers = {}\n{}\n{}",
        fmt::join(values, ", "), jobs, retries,
        random_trials > 0
            ? fmt::format("search = {{ sampler = '{}', trials = {} }}", sampler, random_trials)
            : "",
        gpus.text(), workers,
        mixed ? "override = [{ when = 'x % 4 == 0', cpus = 3, workers = 1 }]" : "", pools());
  }

  [[nodiscard]] std::string pools() const {
    std::string text;
    for (std::size_t host = 0; host < host_cpus.size(); ++host) {
      text += fmt::format("[[pool]]\ntype = 'ssh'\nhosts = ['node{}']\n", host);
    }
    if (max_nodes == 0) return text;
    return text + fmt::format(
                      "[[pool]]\ntype = 'slurm'\ncpus = {}\ngpus = 2\nmax_nodes = {}\n"
                      "max_pending = {}\nidle_timeout = '3s'\n",
                      kElasticCpus, max_nodes, max_pending);
  }

  [[nodiscard]] bool is_host(NodeId node) const { return node.index() < host_cpus.size(); }
  [[nodiscard]] std::int64_t cpus_on(NodeId node) const {
    return is_host(node) ? host_cpus[node.index()] : kElasticCpus;
  }
  [[nodiscard]] std::int64_t cpus_of(std::int64_t x) const { return mixed && x % 4 == 0 ? 3 : 1; }
  static bool always_fails(std::int64_t x) { return x % 7 == 3; }
  static double loss_of(std::int64_t x) { return 1 / static_cast<double>(x); }

  std::set<std::int64_t> values;  // of the one parameter, x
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
};

}  // namespace winnow::simulator
