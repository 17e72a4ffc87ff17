// What a placement costs, on clusters of growing size and with more shapes.
#include <benchmark/benchmark.h>

#include <vector>

#include "base/error.h"
#include "schedule/cluster.h"
#include "space/random.h"

namespace winnow::schedule {
namespace {

constexpr std::int64_t kTrialsPerNode = 5;

// Nodes of 1 CPU + 1 GB. Requests of 0.2 CPU + 30 MB, and 1 MB more for each further shape.
Cluster make_cluster(std::int64_t nodes, std::int64_t shapes) {
  Cluster cluster;
  for (std::int64_t i = 0; i < shapes; ++i) {
    cluster.add_shape({.cpus = Amount::at_most(0.2), .memory = (30 + i) * 1'000'000});
  }
  for (; nodes > 0; --nodes) cluster.add_node({.cpus = Amount::whole(1), .memory = 1'000'000'000});
  return cluster;
}

Grant place(Cluster& cluster, ShapeId shape) {
  Placement placement = cluster.place(shape);
  if (placement.empty()) throw SystemError("a request that fits was refused");
  return std::move(placement[0]);
}

void fill(benchmark::State& state) {
  const std::int64_t requests = state.range(0) * kTrialsPerNode;
  const std::int64_t shapes = state.range(1);
  Cluster cluster;
  while (state.KeepRunning()) {
    state.PauseTiming();
    cluster = make_cluster(state.range(0), shapes);
    state.ResumeTiming();
    for (std::int64_t i = 0; i < requests; ++i)
      benchmark::DoNotOptimize(place(cluster, {i % shapes}));
    ensure(!cluster.has_room({0}), "the cluster is full");
  }
  state.SetItemsProcessed(state.iterations() * requests);
}

void turn_over(benchmark::State& state) {
  const std::int64_t shapes = state.range(1);
  Cluster cluster = make_cluster(state.range(0), shapes);
  std::vector<Grant> grants;
  while (cluster.has_room({0})) grants.push_back(place(cluster, {std::ssize(grants) % shapes}));
  space::Random random(1);
  while (state.KeepRunning()) {
    Grant& grant = grants[random.below(grants.size())];
    cluster.release(grant);
    grant = place(cluster, grant.shape);
  }
  state.SetItemsProcessed(state.iterations());
}

BENCHMARK(fill)->ArgsProduct({{3'000, 30'000}, {1, 10}});
BENCHMARK(turn_over)->ArgsProduct({{3'000, 30'000}, {1, 10}});

}  // namespace
}  // namespace winnow::schedule
