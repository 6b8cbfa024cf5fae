// What `coppice doctor` found, as text that stays short on any number of ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace coppice {

struct RankCheckup {
  std::string host;
  int cores = 0;  // hardware threads that it may run on, alone or with others
  int threads = 0;
  int node_ranks = 0;
  int node_cores = 0;  // that the node's ranks may run on, together
  std::int64_t memory_bytes = 0;
  std::string gpu;  // empty if it uses none
  std::int64_t gpu_free_bytes = 0;

  // Versions. The last two are empty if missing.
  std::string coppice;
  std::string mpi;
  std::string hdf5;
  std::string cuda;
  std::string arrow;
  std::string duckdb;

  void serialize(auto& archive) {
    archive(host, cores, threads, node_ranks, node_cores, memory_bytes, gpu, gpu_free_bytes, coppice, mpi,
            hdf5, cuda, arrow, duckdb);
  }
};

// Median seconds for each of `timed_sum_bytes`; empty if not measured.
struct SumSeconds {
  std::vector<double> mpi;
  std::vector<double> nccl;
};

// A row for each rank or, of many, for each kind of rank; then the versions.
std::string ranks_text(std::span<const RankCheckup> ranks);
std::string network_text(const SumSeconds& seconds);

// Each says what is wrong and the fix.
std::vector<std::string> diagnose(std::span<const RankCheckup> ranks, const SumSeconds& seconds);

}  // namespace coppice
