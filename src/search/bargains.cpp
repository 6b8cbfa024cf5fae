#include "search/bargains.h"

#include <algorithm>
#include <cmath>

namespace coppice {

std::vector<Bargain> find_bargains(const Job& job, const SearchResults& results, int64_t winner) {
  constexpr size_t most = 10;
  if (results.folds() < 2) return {};
  const auto cost_of = [&](int64_t candidate) {
    return group_of(job, candidate).round_cost * spread_of(results.rounds(candidate)).mean;
  };
  const Spread best = spread_of(results.test_scores(winner, 0));
  const double standard_error = best.deviation / std::sqrt(results.folds() - 1);
  const double winners_cost = cost_of(winner);

  std::vector<Bargain> bargains;
  for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
    if (results.rung(candidate) != results.rung(winner)) continue;
    if (!(results.mean_score(candidate) >= best.mean - standard_error)) continue;
    if (const double cost = cost_of(candidate); cost < winners_cost)
      bargains.push_back({candidate, cost / winners_cost});
  }
  std::ranges::stable_sort(bargains, {}, [&](const Bargain& bargain) {
    return std::pair(bargain.relative_cost, -results.mean_score(bargain.candidate));
  });
  bargains.resize(std::min(bargains.size(), most));
  return bargains;
}

}  // namespace coppice
