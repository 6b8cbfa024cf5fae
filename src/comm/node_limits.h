// What Linux, its cgroups and Slurm let this process use, and what it has used.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace coppice {

using CpuList = std::vector<int>;  // numbers of hardware threads, ascending

// For all ranks of a node together, but for `cpus_per_task`.
struct NodeLimits {
  int cpus = 1;  // that a rank could use if it were not bound
  int cpus_per_core = 1;
  std::optional<double> cpu_quota;  // in CPUs
  std::optional<int> cpus_per_task;
  int64_t memory_bytes = 0;  // the tightest limit
};

// The CPUs that this process is bound to.
CpuList own_cpus();

// Looks for /proc and /sys under `root`.
NodeLimits read_node_limits(const std::filesystem::path& root = "/");

// This process's resident memory, now and at its most; 0 if Linux does not say.
int64_t resident_bytes();
int64_t peak_resident_bytes();

}  // namespace coppice
