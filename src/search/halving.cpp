#include "search/halving.h"

#include <algorithm>
#include <cmath>

namespace coppice {

// Divisions alone, because a logarithm could round another way on another machine.
std::vector<Rung> halving_rungs(int64_t candidates, int trees, double factor) {
  constexpr int most_steps = 1000;  // for a factor that is all but 1
  std::vector<double> scales = {1};
  const auto room = static_cast<double>(std::min<int64_t>(candidates, trees));
  while (scales.back() * factor <= room && scales.size() < most_steps)
    scales.push_back(scales.back() * factor);

  std::vector<Rung> rungs;
  for (size_t step = 0; step < scales.size(); ++step) {
    const Rung rung{static_cast<int>(std::lround(trees / scales[scales.size() - 1 - step])),
                    static_cast<int64_t>(std::ceil(static_cast<double>(candidates) / scales[step]))};
    if (rungs.empty() || rung.trees > rungs.back().trees) rungs.push_back(rung);
  }
  return rungs;
}

std::vector<Rung> halving_rungs(const Job& job) {
  if (!job.search || job.search->strategy != Strategy::halving) return {};
  return halving_rungs(job.candidate_count(), job.candidate(0).params.n_estimators, job.search->factor);
}

}  // namespace coppice
