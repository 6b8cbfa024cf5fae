#include "report/run_facts.h"

#include "comm/bytes.h"
#include "comm/node_limits.h"

namespace coppice {

Traffic RunFacts::traffic() const {
  Traffic total = ranks.at(0).traffic;
  for (const RankFacts& rank : std::span(ranks).subspan(1)) total.bytes += rank.traffic.bytes;
  return total;
}

std::vector<RankFacts> gather_rank_facts(Comm& comm, int64_t local_rows, int64_t gpu_peak_memory_bytes) {
  const RankFacts mine{local_rows, peak_resident_bytes(), gpu_peak_memory_bytes, comm.traffic()};
  return all_gather_joined(comm, std::vector{mine});
}

}  // namespace coppice
