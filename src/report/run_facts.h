// How a job ran, as opposed to what it found.
#pragma once

#include <string>
#include <vector>

#include "comm/comm.h"

namespace coppice {

struct RankFacts {
  int64_t rows = 0;  // of data.train
  int64_t peak_memory_bytes = 0;
  int64_t gpu_peak_memory_bytes = 0;
  Traffic traffic;
};

struct RunFacts {
  bool on_gpu = false;
  int threads = 1;
  std::vector<RankFacts> ranks;
  double write_seconds = 0;
  double total_seconds = 0;
  std::vector<std::string> warnings;

  // Rank 0's collectives and seconds, and the bytes of all ranks.
  Traffic traffic() const;
};

// Collective.
std::vector<RankFacts> gather_rank_facts(Comm& comm, int64_t local_rows, int64_t gpu_peak_memory_bytes);

}  // namespace coppice
