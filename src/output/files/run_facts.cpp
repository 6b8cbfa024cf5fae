#include "output/files/run_facts.h"

#include "comm/node_limits.h"

namespace coppice {

Traffic RunFacts::traffic() const {
  Traffic total = ranks.at(0).traffic;
  for (const RankFacts& rank : std::span(ranks).subspan(1)) total.bytes += rank.traffic.bytes;
  return total;
}

RankFacts own_rank_facts(const Comm& world, const JobResult& outcome, int64_t gpu_peak_memory_bytes) {
  const Traffic& all = world.traffic();
  const Traffic& team = outcome.training.team_traffic;
  return {outcome.load.local_rows, peak_resident_bytes(), gpu_peak_memory_bytes, all + team};
}

}  // namespace coppice
