#include <filesystem>
#include <future>
#include <latch>
#include <set>

#include "agent/cgroup_limits.h"
#include "agent/cpu_pins.h"
#include "agent/gpus.h"
#include "agent/memory_signs.h"
#include "os/host.h"
#include "os/spawn.h"
#include "space/random.h"
#include "support/checks.h"
#include "support/scratch.h"

namespace winnow::agent {
namespace {

// Two NUMA nodes of four cores with two threads, numbered as Linux does: siblings are 8 apart.
std::vector<Cpu> two_sockets() {
  std::vector<Cpu> cpus;
  for (std::int64_t core = 0; core < 8; ++core) {
    for (const std::int64_t id : {core, core + 8}) {
      cpus.push_back({id, static_cast<std::size_t>(core), core / 4});
    }
  }
  return cpus;
}

struct Pinning : ::testing::Test {
  test::Scratch scratch;
  os::HostLocks host_locks{scratch.path()};
  CpuPins pins{two_sockets(), host_locks};
};

TEST_F(Pinning, WholeCoresComeBeforeSiblingsOfBusyThreads) {
  EXPECT_THAT(pins.pin(1, {}), ElementsAre(0));
  EXPECT_THAT(pins.pin(1, {}), ElementsAre(1));
  EXPECT_THAT(pins.pin(4, {}), ElementsAre(2, 3, 10, 11));
  EXPECT_THAT(pins.pin(2, {}), ElementsAre(4, 12));
}

TEST_F(Pinning, StaysOnOneNumaNodeNearTheGpu) {
  EXPECT_THAT(pins.pin(2, std::array<std::int64_t, 1>{1}), ElementsAre(4, 12));
  EXPECT_THAT(pins.pin(8, {}), ElementsAre(0, 1, 2, 3, 8, 9, 10, 11));
}

TEST_F(Pinning, AnotherSweepsCpusAreTakenLast) {
  os::HostLocks other_locks(scratch.path());
  CpuPins other(two_sockets(), other_locks);
  const std::vector<std::int64_t> theirs = other.pin(12, {});
  EXPECT_THAT(pins.pin(4, {}), ::testing::Each(::testing::Not(::testing::AnyOfArray(theirs))));
  EXPECT_THAT(pins.pin(3, {}), ::testing::IsSubsetOf(theirs));
}

TEST_F(Pinning, SweepsThatChooseAtOnceShareNoCpu) {
  os::HostLocks other_locks(scratch.path());
  CpuPins other(two_sockets(), other_locks);
  for (int round = 0; round < 2000; ++round) {
    std::latch both(2);
    const auto pin_half = [&](CpuPins& sweep) {
      both.arrive_and_wait();
      std::vector<std::int64_t> ids = sweep.pin(4, {});
      std::ranges::copy(sweep.pin(4, {}), std::back_inserter(ids));
      std::ranges::sort(ids);
      return ids;
    };
    auto choosing = std::async(std::launch::async, pin_half, std::ref(other));
    const std::vector<std::int64_t> ours = pin_half(pins);
    const std::vector<std::int64_t> theirs = choosing.get();
    ASSERT_THAT(ours, ::testing::Each(::testing::Not(::testing::AnyOfArray(theirs))));
    pins.unpin(ours);
    other.unpin(theirs);
  }
}

TEST_F(Pinning, NoCpuIsGivenTwice) {
  space::Random random(5);
  std::vector<std::vector<std::int64_t>> grants;
  std::set<std::int64_t> held;
  for (int step = 0; step < 3000; ++step) {
    const std::size_t count = 1 + random.below(7);
    while (held.size() + count > 16) {
      const auto grant = grants.begin() + static_cast<int>(random.below(grants.size()));
      pins.unpin(*grant);
      for (const std::int64_t id : *grant) held.erase(id);
      grants.erase(grant);
    }
    ASSERT_EQ(grants.emplace_back(pins.pin(count, {})).size(), count);
    for (const std::int64_t id : grants.back()) ASSERT_TRUE(held.insert(id).second);
  }
}

struct Cgroups : ::testing::Test {
  Cgroups() { root.write("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 8388608 kB\n"); }
  test::Scratch root;
};

TEST_F(Cgroups, TheTightestAncestorCountsInVersion2) {
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("proc/self/mountinfo", "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("cg/job/cpu.max", "250000 100000\n");
  root.write("cg/job/memory.max", "max\n");
  root.write("cg/job/step/cpu.max", "max 100000\n");
  root.write("cg/job/step/memory.max", "1073741824\n");
  root.write("cg/job/step/memory.current", "1073741824\n");
  root.write("cg/job/step/memory.stat", "anon 1\ninactive_file 1000\nactive_file 24\n");
  const CgroupLimits limits(root.path());
  EXPECT_EQ(limits.cpu_quota(), Amount::at_most(2.5));
  EXPECT_EQ(limits.memory(), kGiB);
  EXPECT_EQ(limits.available_memory(), 1024);
}

TEST_F(Cgroups, AContainerSeesOnlyItsOwnSubtreeInVersion1) {
  root.write("proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  root.write("proc/self/mountinfo",
             "30 20 0:26 /docker/abc /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
             "31 20 0:27 /docker/abc /cg/memory rw - cgroup cgroup rw,memory\n");
  root.write("cg/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("cg/cpu/cpu.cfs_period_us", "100000\n");
  root.write("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
  const CgroupLimits limits(root.path());
  EXPECT_EQ(limits.cpu_quota(), Amount::at_most(0.5));
  EXPECT_EQ(limits.memory(), 16 * kGiB);
  EXPECT_EQ(limits.available_memory(), 8 * kGiB);
}

std::vector<std::string> visible_ids(const GpuInventory& inventory, std::string_view listed) {
  std::vector<std::string> ids;
  for (const Gpu& gpu : visible_gpus(inventory, listed)) ids.push_back(gpu.id);
  return ids;
}

TEST(Gpus, VisibleDevicesAreReadAsCudaDoesAndKeptAsWritten) {
  GpuInventory inventory;
  inventory.devices = {{{"0"}, "GPU-aa11"}, {{"1"}, "GPU-ab22"}, {{"2"}, "GPU-cc33"}};
  EXPECT_THAT(visible_ids(inventory, "2,0"), ElementsAre("2", "0"));
  EXPECT_THAT(visible_ids(inventory, "GPU-ab,MIG-1234"), ElementsAre("GPU-ab", "MIG-1234"));
  EXPECT_THAT(visible_ids(inventory, "0,-1,1"), ElementsAre("0"));
  EXPECT_THAT(visible_ids(inventory, "0,GPU-aa11"), ElementsAre("0"));
  EXPECT_THAT(visible_ids(inventory, "GPU-a"), IsEmpty());
  EXPECT_THAT(visible_ids(inventory, ""), IsEmpty());
}

TEST(Gpus, AmdDevicesComeFromSysfs) {
  const test::Scratch root;
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  root.write(nodes + "0/properties", "simd_count 0\n");
  for (const std::string node : {"1", "2"}) {
    root.write(nodes + node + "/properties",
               "simd_count 416\ngfx_target_version 90010\ndrm_render_minor 13" + node + "\n");
    root.write(nodes + node + "/gpu_id", "777" + node);
    root.write(nodes + node + "/mem_banks/0/properties", "size_in_bytes 68719476736\n");
  }
  root.write("dev/dri/renderD132", "");  // the other was not passed into this container
  root.write("sys/class/drm/renderD132/device/product_name", "Instinct MI210\n");
  root.write("sys/class/drm/renderD132/device/mem_info_vram_used", "5000\n");
  root.write("sys/class/drm/renderD132/device/gpu_busy_percent", "25\n");
  root.write("sys/class/kfd/kfd/proc/4242/vram_7772", "4096\n");
  const GpuInventory inventory = detect_amd_gpus(root.path());
  ASSERT_EQ(inventory.devices.size(), 1);
  EXPECT_EQ(inventory.devices[0].gpu, (Gpu{"0", "Instinct MI210 (gfx90a)", 64 * kGiB}));
  const DeviceLoad load = read_amd_loads(inventory, root.path()).at("7772");
  EXPECT_EQ(load.used, 5000);
  EXPECT_EQ(load.utilization, 0.25);
  EXPECT_THAT(load.processes, ElementsAre(testing::FieldsAre(4242, 4096)));
}

void install_wsl_tool(const test::Scratch& root, const std::string& script) {
  root.write("usr/lib/wsl/lib/nvidia-smi", "#!/bin/sh\n" + script);
  std::filesystem::permissions(root.path() + "/usr/lib/wsl/lib/nvidia-smi",
                               std::filesystem::perms::owner_all);
}

class GpusOffPath : public testing::Test {
 protected:
  void SetUp() override {
    if (os::find_program("nvidia-smi", os::variable("PATH"), "")) GTEST_SKIP();
  }
};

TEST_F(GpusOffPath, TheToolOfWslIsFoundAndMayShareTheHostsMemory) {
  const test::Scratch root;
  install_wsl_tool(root, "echo '0, GPU-aa, [N/A], 0000000F:01:00.0, [N/A], NVIDIA GB10'");
  const GpuInventory inventory = detect_gpus(60, root.path());
  ASSERT_EQ(inventory.devices.size(), 1);
  EXPECT_TRUE(inventory.devices[0].shares_host_memory);
}

TEST_F(GpusOffPath, BuiltInGraphicsDoNotStandInForABrokenNvidiaDriver) {
  const test::Scratch root;
  root.write("sys/class/kfd/kfd/topology/nodes/0/properties",
             "simd_count 4\ngfx_target_version 100306\ndrm_render_minor 128\n");
  root.write("dev/dri/renderD128", "");
  ASSERT_EQ(detect_gpus(60, root.path()).devices.size(), 1);
  install_wsl_tool(root, "echo Driver/library version mismatch; exit 18");
  const GpuInventory inventory = detect_gpus(60, root.path());
  EXPECT_THAT(inventory.devices, IsEmpty());
  EXPECT_THAT(inventory.problem, testing::HasSubstr("version mismatch"));
}

TEST(MemorySigns, AnErrorIsFoundWhereverTheOutputIsCut) {
  const std::string output = std::string(50, 'x') + "CUDA out of memory" + std::string(50, 'x');
  for (std::size_t size = 1; size < output.size(); ++size) {
    GpuErrorWatch watch;
    for (std::size_t at = 0; at < output.size(); at += size) watch.feed(output.substr(at, size));
    EXPECT_TRUE(watch.has_seen_one()) << size;
  }
}

}  // namespace
}  // namespace winnow::agent
