// How a job ran, as opposed to what it found.
#pragma once

#include <string>
#include <vector>

#include "comm/comm.h"
#include "search/result.h"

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
  int rank_count = 1;
  std::vector<RankFacts> ranks;  // after a failure, of rank 0 alone
  double write_seconds = 0;
  double report_seconds = 0;  // both are part of the phases
  double explain_seconds = 0;
  double total_seconds = 0;
  std::vector<std::string> warnings;
  std::map<size_t, std::string> model_digests;  // by search, of the models that were written

  // Rank 0's collectives and seconds, and the bytes of all ranks.
  Traffic traffic() const;
};

RankFacts own_rank_facts(const Comm& world, const JobResult& outcome, int64_t gpu_peak_memory_bytes);

}  // namespace coppice
