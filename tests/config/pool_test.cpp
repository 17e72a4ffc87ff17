#include "config/offer.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::config {
namespace {

std::vector<Pool> pools_of(const std::string& toml, bool in_allocation = false) {
  return read_pools(parse_toml("[[pool]]\n" + toml, "pool.toml").find("pool"), in_allocation);
}

TEST(Pool, MistakesAreNamedWithTheirLine) {
  const std::string slurm = "type = 'slurm'\ncpus = 1\nmax_nodes = 2\n";
  for (const auto& [toml, message] : std::vector<std::pair<std::string, std::string>>{
           {"type = 'ssh'", "pool.toml:1: an ssh pool needs hosts"},
           {"hosts = ['a']", "pool.toml:2: a pool with 'hosts' needs type"},
           {"type = 'ssh'\nhosts = ['a', 'a']", "pool.toml:3: 'a' is listed twice"},
           {"type = 'ssh'\nhosts = ['a']\nmax_nodes = 2", "pool.toml:4: unknown key 'max_nodes'"},
           {"type = 'ssh'\nhosts = ['a']\nargs = '-p 22'", "pool.toml:4: 'args' must be a list"},
           {"type = 'slurm'\nmax_nodes = 2", "pool.toml:1: a slurm pool needs 'cpus'"},
           {"type = 'kubernetes'\ncpus = 1", "pool.toml:1: a kubernetes pool needs 'max_nodes'"},
           {slurm + "min_nodes = 3", "pool.toml:5: 'min_nodes' is above"},
           {slurm + "node_timeout = '0s'", "pool.toml:5: 'node_timeout' must be at least 1s"},
           {slurm + "args = ['-p', 'a', '--output=x']",
            "pool.toml:5: leave --output out of 'args'"},
           {slurm + "walltime = '04:00:00'", "pool.toml:5: 'walltime' takes units"},
           {slurm + "partition = 'gpu'", R"(write args = ["--partition=..."])"},
           {slurm + "image = 'x'", "pool.toml:5: unknown key 'image'"},
           {"sync = true", "pool.toml:2: unknown key 'sync'"},
           {"[[pool]]", "pool.toml:2: there can be only one local pool"}}) {
    EXPECT_THAT(refusal([&, &text = toml] { pools_of(text); }), HasSubstr(message));
  }
}

TEST(Pool, AHostCannotBeAnOptionOrShellCode) {
  for (const std::string host :
       {"-oProxyCommand=x", "me@-x", "a b", "a;b", "$(a)", "`a`", "a,b", ""}) {
    EXPECT_THAT(refusal([&] { pools_of("type = 'ssh'\nhosts = ['" + host + "']"); }),
                HasSubstr("is not one host's name"));
  }
  EXPECT_EQ(pools_of("type = 'ssh'\nhosts = ['me@a-1.b', 'ssh://c:22', 'fe80::1%eth0']")[0]
                .engine.hosts.size(),
            3);
}

TEST(Pool, AnElasticNodeOffersOnlyWhatIsStated) {
  Hardware hardware;
  hardware.cpus = Amount::whole(64);
  hardware.memory = kGiB;
  hardware.gpus = {{"5", "A100"}, {"6", "A100"}};
  const std::string slurm = "type = 'slurm'\ncpus = 2\nmax_nodes = 2\n";
  EXPECT_EQ(schedule::describe(make_offer(pools_of(slurm)[0], "n", hardware).capacity), "2 CPUs");
  EXPECT_THAT(make_offer(pools_of(slurm + "gpus = [{ id = 0, memory = '1GiB' }]")[0], "n", hardware)
                  .capacity.gpus,
              ElementsAre(Gpu{"5", "A100", kGiB}));
}

TEST(Pool, AnAllocationNeedsNoAmounts) {
  EXPECT_FALSE(pools_of("type = 'slurm'", true)[0].elasticity);
}

}  // namespace
}  // namespace winnow::config
