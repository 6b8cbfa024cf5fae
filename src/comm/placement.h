// What share of its node a rank has.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/log.h"
#include "comm/comm.h"
#include "comm/node_limits.h"

namespace coppice {

struct Placement {
  std::string host;
  int node_rank = 0;  // among the ranks of its node
  int node_ranks = 1;
  int threads = 1;  // the same on all ranks
  int64_t memory_bytes =
      0;  // the smallest share that a rank has of its node's, cgroup's or Slurm job's memory
};

struct NodeShare {
  int threads = 1;
  int threads_if_unbound =
      0;  // 0, unless each rank is bound to one core and at least half of the node is left over
  int64_t memory_bytes = 0;
};

// `masks` holds the CPUs of each rank on the node. A CPU that several ranks may use is divided among them.
NodeShare share_of_node(std::span<const CpuList> masks, int node_rank, const NodeLimits& limits);

// Collective. `threads` is never more than the rank's share of its cores.
Placement find_placement(Comm& comm, std::optional<int> requested_threads, Log& log);

}  // namespace coppice
