// A rank's share of made-up nodes, and the limits read from made-up /proc and /sys folders.
#include "comm/placement.h"
#include "comm/mpi/mpi_comm.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <numeric>

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr int64_t mib = 1 << 20;

CpuList cpus(int first, int count) {
  CpuList list(count);
  std::iota(list.begin(), list.end(), first);
  return list;
}

NodeShare share(const std::vector<CpuList>& masks, const NodeLimits& limits, int rank = 0) {
  return share_of_node(masks, rank, limits);
}

TEST(NodeShare, OverlappingMasksAreDivided) {
  const NodeLimits node{.cpus = 12};
  EXPECT_EQ(share({cpus(0, 12)}, node).threads, 12);
  EXPECT_EQ(share(std::vector(6, cpus(0, 12)), node).threads, 2);
  EXPECT_EQ(share(std::vector(5, cpus(0, 12)), node).threads, 2);
  EXPECT_EQ(share(std::vector(20, cpus(0, 12)), node).threads, 1);
  const std::vector two_on_the_first_socket = {cpus(0, 6), cpus(6, 6), cpus(0, 6)};
  EXPECT_EQ(share(two_on_the_first_socket, node, 0).threads, 3);
  EXPECT_EQ(share(two_on_the_first_socket, node, 1).threads, 6);
}

TEST(NodeShare, QuotasAndMemoryAreDividedButSlurmsCountIsPerRank) {
  const std::vector masks(2, cpus(0, 64));
  EXPECT_EQ(share(masks, {.cpus = 64, .cpu_quota = 7}).threads, 3);
  EXPECT_EQ(share(masks, {.cpus = 64, .cpu_quota = 0.5}).threads, 1);
  EXPECT_EQ(share(masks, {.cpus = 64, .cpus_per_task = 7}).threads, 7);
  EXPECT_EQ(share(masks, {.cpus = 64, .memory_bytes = 100}).memory_bytes, 50);
}

TEST(NodeShare, OneCoreEachIsFlaggedOnlyWhenUnbindingWouldHelp) {
  const std::vector bound = {cpus(0, 1), cpus(1, 1)};
  EXPECT_EQ(share(bound, {.cpus = 16}).threads_if_unbound, 8);
  EXPECT_EQ(share({cpus(0, 2), cpus(2, 2)}, {.cpus = 16, .cpus_per_core = 2}).threads_if_unbound, 8);
  EXPECT_EQ(share({cpus(0, 2), cpus(2, 2)}, {.cpus = 16}).threads_if_unbound, 0);
  EXPECT_EQ(share(bound, {.cpus = 3}).threads_if_unbound, 0);
  EXPECT_EQ(share(bound, {.cpus = 16, .cpu_quota = 2}).threads_if_unbound, 0);
  EXPECT_EQ(share(bound, {.cpus = 16, .cpus_per_task = 1}).threads_if_unbound, 0);
}

class FakeNode : public testing::Test {
 protected:
  void SetUp() override {
    forget_slurm();
    write("proc/meminfo", "MemTotal: 921600 kB\nMemFree: 1024 kB\nMemAvailable: 819200 kB\n");
  }

  void TearDown() override {
    forget_slurm();
    fs::remove_all(root_);
  }

  void write(const std::string& path, const std::string& text) const {
    fs::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text;
  }

  NodeLimits limits() const { return read_node_limits(root_); }

 private:
  static void forget_slurm() {
    for (const char* name :
         {"SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK"}) {
      unsetenv(name);
    }
  }

  fs::path root_ = fs::temp_directory_path() / fmt::format("coppice-node-{}", getpid());
};

TEST_F(FakeNode, WithoutLimitsHasItsAvailableMemory) {
  EXPECT_EQ(limits().memory_bytes, 800 * mib);
  EXPECT_EQ(limits().cpu_quota, std::nullopt);
  EXPECT_EQ(limits().cpus_per_core, 1);
  write(fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings", own_cpus()[0]), "0c,000000a0\n");
  EXPECT_EQ(limits().cpus_per_core, 4);
}

TEST_F(FakeNode, TheTightestAncestorBindsInCgroupVersion2) {
  write("proc/self/cgroup", "0::/job/step:1\n");
  write("sys/fs/cgroup/job/memory.max", "104857600\n");
  write("sys/fs/cgroup/job/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/job/step:1/memory.max", "max\n");
  write("sys/fs/cgroup/job/step:1/cpu.max", "250000 100000\n");
  EXPECT_EQ(limits().memory_bytes, 100 * mib);
  EXPECT_EQ(limits().cpu_quota, 2.5);
}

TEST_F(FakeNode, AContainerShowsOnlyItsOwnCgroupInVersion1) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/a\n3:cpuacct,cpu:/docker/a\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(limits().memory_bytes, 800 * mib);
  EXPECT_EQ(limits().cpu_quota, std::nullopt);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "209715200\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(limits().memory_bytes, 200 * mib);
  EXPECT_EQ(limits().cpu_quota, 3.0);
}

TEST_F(FakeNode, SlurmsLimitsBindWithoutACgroup) {
  setenv("SLURM_MEM_PER_NODE", "0", 1);  // all of it
  EXPECT_EQ(limits().memory_bytes, 800 * mib);
  setenv("SLURM_MEM_PER_NODE", "300", 1);
  EXPECT_EQ(limits().memory_bytes, 300 * mib);
  setenv("SLURM_MEM_PER_CPU", "10", 1);
  setenv("SLURM_CPUS_ON_NODE", "8", 1);
  setenv("SLURM_CPUS_PER_TASK", "4", 1);
  EXPECT_EQ(limits().memory_bytes, 80 * mib);
  EXPECT_EQ(limits().cpus_per_task, 4);
}

TEST(Placement, LowersARequestAboveTheShareAndSaysSo) {
  Comm comm = world_comm();
  int notes = 0;
  Log log([&](Log::Level level, const std::string&) { notes += level == Log::Level::note ? 1 : 0; });
  const Placement natural = find_placement(comm, std::nullopt, log);
  EXPECT_EQ(natural.node_rank, comm.rank());
  EXPECT_EQ(natural.node_ranks, comm.size());
  EXPECT_LE(natural.threads, std::max<int64_t>(1, std::ssize(own_cpus()) / comm.size()));
  EXPECT_EQ(comm.max(natural.memory_bytes), natural.memory_bytes);
  EXPECT_GT(natural.memory_bytes, 0);
  EXPECT_EQ(find_placement(comm, 1, log).threads, 1);
  EXPECT_EQ(notes, 0);
  EXPECT_EQ(find_placement(comm, 100'000, log).threads, natural.threads);
  EXPECT_EQ(notes, 1);
}

}  // namespace
}  // namespace coppice
