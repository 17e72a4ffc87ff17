#include "schedule/cluster.h"

#include <algorithm>
#include <set>

#include "schedule/explain.h"
#include "space/random.h"
#include "support/checks.h"

namespace winnow::schedule {
namespace {

// The model decides what fits by adding up all that runs, anew each time.
struct Model {
  std::vector<Capacity> nodes;
  std::vector<Shape> shapes;
  std::vector<Grant> running;

  // Returns ten-thousandths of the device, which the sizes here make exact.
  static std::int64_t part(const Shape& shape, const Gpu& gpu) {
    if (shape.gpus.floor() > 0) return Amount::kScale;
    return std::max(shape.gpus.units, shape.gpu_memory * Amount::kScale / gpu.memory);
  }

  [[nodiscard]] bool device_has_room(const Shape& shape, NodeId node, std::size_t device) const {
    const Gpu& gpu = nodes[node.index()].gpus[device];
    std::int64_t used = part(shape, gpu);
    for (const Grant& grant : running) {
      if (grant.node != node || std::ranges::count(grant.devices, device) == 0) continue;
      used += part(shapes[grant.shape.index()], gpu);
    }
    return used <= Amount::kScale && gpu.memory >= shape.gpu_memory &&
           (shape.gpu_models.empty() || shape.gpu_models[0] == gpu.model);
  }

  [[nodiscard]] bool fits(const Shape& shape, NodeId node) const {
    const Capacity& has = nodes[node.index()];
    Shape sum = shape;
    std::int64_t in_group = 1;
    for (const Grant& grant : running) {
      if (grant.node != node) continue;
      const Shape& other = shapes[grant.shape.index()];
      sum.cpus += other.cpus;
      sum.memory += other.memory;
      for (const auto& [name, amount] : other.custom) sum.custom[name] += amount;
      if (other.per_node && other.per_node == shape.per_node) ++in_group;
    }
    std::size_t devices = 0;
    for (std::size_t i = 0; i < has.gpus.size(); ++i)
      devices += device_has_room(shape, node, i) ? 1U : 0U;
    return sum.cpus <= has.cpus && sum.memory <= has.memory && devices >= shape.devices() &&
           sum.custom["licence"] <= has.custom.at("licence") &&
           (shape.labels.empty() || shape.labels == has.labels) &&
           (!shape.per_node || in_group <= shape.per_node->trials);
  }

  // Adds one worker after another, each to the first devices that have room.
  [[nodiscard]] bool fits_anywhere(ShapeId id) const {
    const Shape& shape = shapes[id.index()];
    Model filled = *this;
    std::int64_t left = shape.workers;
    for (NodeId node; node.index() < nodes.size(); ++node.value) {
      for (; left > 0 && filled.fits(shape, node); --left) {
        Devices devices;
        for (std::size_t i = 0; devices.size() < shape.devices(); ++i) {
          if (filled.device_has_room(shape, node, i)) devices.push_back(i);
        }
        filled.running.push_back({node, id, devices});
      }
    }
    return left == 0;
  }

  void take(const Grant& grant) {
    const Shape& shape = shapes[grant.shape.index()];
    ASSERT_TRUE(fits(shape, grant.node));
    ASSERT_EQ(std::set(grant.devices.begin(), grant.devices.end()).size(), shape.devices());
    for (const std::size_t device : grant.devices)
      ASSERT_TRUE(device_has_room(shape, grant.node, device));
    running.push_back(grant);
  }
};

class RandomCluster {
 public:
  explicit RandomCluster(std::uint64_t seed) : random(seed) {
    for (std::int64_t left = between(1, 4); left > 0; --left) {
      cluster.add_node(model.nodes.emplace_back(make_capacity()));
    }
    for (std::int64_t left = between(1, 5); left > 0; --left) {
      const Shape shape = make_shape(static_cast<std::size_t>(left));
      if (cluster.add_shape(shape).index() == model.shapes.size()) model.shapes.push_back(shape);
    }
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low +
           static_cast<std::int64_t>(random.below(static_cast<std::uint64_t>(high - low + 1)));
  }
  ShapeId any_shape() { return {between(0, std::ssize(model.shapes) - 1)}; }
  void release(std::int64_t position) {
    cluster.release(model.running[static_cast<std::size_t>(position)]);
    model.running.erase(model.running.begin() + position);
  }
  void release_any() { release(between(0, std::ssize(model.running) - 1)); }

  space::Random random;
  Cluster cluster;
  Model model;

 private:
  Capacity make_capacity() {
    Capacity capacity{.cpus = {between(2, 16) * 5000},
                      .memory = between(1, 16) * kGiB,
                      .custom = {{"licence", Amount::whole(between(0, 3))}}};
    for (std::int64_t left = between(0, 4); left > 0; --left) {
      const bool large = between(0, 1) == 1;
      capacity.gpus.push_back(
          {std::to_string(left), large ? "large" : "small", (large ? 16 : 8) * kGiB});
    }
    if (between(0, 1) == 1) capacity.labels = {"ssd"};
    return capacity;
  }

  Shape make_shape(std::size_t group) {
    Shape shape{.cpus = {between(0, 12) * 2500}, .memory = between(0, 3) * kGiB};
    switch (between(0, 5)) {
      case 0: shape.gpus = Amount::whole(between(1, 3)); break;
      case 1: shape.gpus = {between(1, 7) * 1000}; break;
      case 2: shape.gpu_memory = between(1, 12) * kGiB; break;
      default: break;
    }
    if (shape.devices() > 0 && between(0, 3) == 0) shape.gpu_models = {"large"};
    if (between(0, 4) == 0) shape.custom = {{"licence", Amount::whole(1)}};
    if (between(0, 4) == 0) shape.labels = {"ssd"};
    if (between(0, 2) == 0) shape.workers = between(2, 4);
    if (between(0, 2) == 0) shape.per_node = {group, between(1, 3)};
    return shape;
  }
};

TEST(Cluster, AgreesWithABruteForceModel) {
  std::int64_t placed = 0;
  std::int64_t refused = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomCluster test(seed);
    for (int step = 0; step < 150; ++step) {
      if (!test.model.running.empty() && test.between(0, 2) == 0) test.release_any();
      const ShapeId shape = test.any_shape();
      const Placement placement = test.cluster.place(shape);
      ASSERT_EQ(!placement.empty(), test.model.fits_anywhere(shape));
      ++(placement.empty() ? refused : placed);
      ASSERT_THAT(std::ssize(placement),
                  testing::AnyOf(0, test.model.shapes[shape.index()].workers));
      for (const Grant& grant : placement) ASSERT_NO_FATAL_FAILURE(test.model.take(grant));
    }
    while (!test.model.running.empty()) test.release_any();
    for (NodeId node; node.index() < test.model.nodes.size(); ++node.value) {
      ASSERT_EQ(free_on(test.cluster.node(node)), free_on(Node(test.model.nodes[node.index()])));
    }
  }
  EXPECT_GT(std::min(placed, refused), 10'000);
}

TEST(Cluster, AReservedShapeFitsOnceTheTrialsBeforeItHaveEnded) {
  int reservations = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomCluster test(seed);
    const ShapeId large = test.any_shape();
    const auto fill = [&] {
      for (int tries = 0; tries < 20; ++tries) {
        const ShapeId shape = test.any_shape();
        if (shape == large) continue;
        for (const Grant& grant : test.cluster.place(shape)) test.model.take(grant);
      }
    };
    fill();
    if (test.cluster.has_room(large) || !test.cluster.reserve(large)) continue;
    ++reservations;
    for (std::int64_t older = std::ssize(test.model.running); older > 0; --older) {
      test.release(test.between(0, older - 1));
      fill();
    }
    ASSERT_TRUE(test.cluster.has_room(large));
  }
  EXPECT_GT(reservations, 100);
}

TEST(Cluster, HundredthsFillEveryCpu) {
  const Node node(Capacity{.cpus = Amount::whole(12)});
  EXPECT_EQ(node.room_for({.cpus = Amount::at_most(0.01)}, 5000), 1200);
}

TEST(Cluster, AShareGoesToTheDeviceThatItFillsBest) {
  Cluster cluster;
  cluster.add_node({.gpus = {{"0"}, {"1"}, {"2"}}});
  const auto place = [&](double share) {
    const Placement placement = cluster.place(cluster.add_shape({.gpus = Amount::at_most(share)}));
    return placement.empty() ? Devices() : placement[0].devices;
  };
  EXPECT_THAT(place(0.5), ElementsAre(0));
  EXPECT_THAT(place(0.7), ElementsAre(1));
  EXPECT_THAT(place(0.3), ElementsAre(1));
  EXPECT_THAT(place(0.6), ElementsAre(2));
  EXPECT_THAT(place(0.6), IsEmpty());  // In all 0.9 is free, but on two devices.
}

TEST(Explain, NamesTheNeedWhatIsFreeAndWhoHoldsTheRest) {
  Node node({.cpus = Amount::whole(64), .gpus = {{"0"}, {"1"}, {"2"}}});
  const Shape shape{.cpus = Amount::whole(4), .gpus = Amount::whole(3)};
  const Devices devices = node.choose(shape);
  EXPECT_EQ(explain_misfit({.gpus = Amount::whole(4)}, "local", node),
            "needs 4 GPUs, but local has 3");
  node.take(shape, devices);
  const std::array holders{Holder{TrialId{4}, &shape, &devices}};
  EXPECT_EQ(explain_shortage(shape, "local", node, holders),
            "needs 3 GPUs; local has 0 of 3 free (held by trial 4)");
}

}  // namespace
}  // namespace winnow::schedule
