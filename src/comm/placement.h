// What share of its node a rank has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/log.h"
#include "comm/comm.h"

namespace coppice {

struct Placement {
  std::string host;
  int node_rank = 0;  // among the ranks of its node
  int node_ranks = 1;
  int threads = 1;           // the same on all ranks
  int64_t memory_bytes = 0;  // this rank's share of the node's, cgroup's or Slurm job's memory
};

// Collective. `threads` is never more than the rank's share of its cores.
Placement find_placement(Comm& comm, std::optional<int> requested_threads, Log& log);

}  // namespace coppice
