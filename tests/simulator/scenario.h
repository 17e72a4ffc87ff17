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
  explicit Scenario(World& world)
      : random_trials(world.chance(0.25) ? world.between(3, 12) : 0),
        mixed(world.chance(0.5)),
        gpus(world.chance(0.4) ? Amount{world.between(1, 2) * 5000} : Amount{}),
        jobs(world.chance(0.3) ? world.between(1, 4) : 1000),
        retries(world.between(0, 2)) {
    for (std::int64_t x = world.between(4, 40); x > 0; --x) values.insert(x);
    for (std::int64_t left = world.between(1, 3); left > 0; --left) {
      config::Offer& offer = offers.emplace_back();
      offer.name = "node" + std::to_string(left);
      offer.capacity.cpus = Amount::whole(world.between(3, 6));
      offer.capacity.gpus = {{"0"}, {"1"}};
    }
  }

  [[nodiscard]] std::string toml() const {
    return fmt::format(
        "command = ['trial', '{{x}}']\nobjective = {{ metric = 'loss', goal = 'min' }}\n"
        "params.x = [{}]\nlimits = {{ jobs = {}, retries = {}, max_failures = 1000 }}\n{}\n"
        "[resources]\ncpus = 1\ngpus = {}\n{}",
        fmt::join(values, ", "), jobs, retries,
        random_trials > 0
            ? fmt::format("search = {{ sampler = 'random', trials = {} }}", random_trials)
            : "",
        gpus.text(), mixed ? "override = [{ when = 'x % 4 == 0', cpus = 3 }]" : "");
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
  std::vector<config::Offer> offers;
};

}  // namespace winnow::simulator
