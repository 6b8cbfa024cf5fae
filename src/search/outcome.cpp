#include "search/outcome.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace coppice {

Spread spread_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

std::span<const double> SearchResults::test_scores(int64_t candidate, size_t scorer) const {
  return std::span(candidates[candidate].test).subspan(scorer * folds, folds);
}

std::span<const double> SearchResults::train_scores(int64_t candidate, size_t scorer) const {
  return std::span(candidates[candidate].train).subspan(scorer * folds, folds);
}

std::vector<int64_t> SearchResults::ranks(size_t scorer) const {
  std::vector<double> means;
  means.reserve(candidates.size());
  for (int64_t i = 0; i < std::ssize(candidates); ++i)
    means.push_back(spread_of(test_scores(i, scorer)).mean);
  std::vector<double> descending = means;
  std::erase_if(descending, [](double mean) { return std::isnan(mean); });
  std::ranges::sort(descending, std::greater());
  std::vector<int64_t> places;
  places.reserve(means.size());
  for (const double mean : means) {
    const auto first =
        std::isnan(mean) ? descending.end() : std::ranges::lower_bound(descending, mean, std::greater());
    places.push_back(1 + (first - descending.begin()));
  }
  return places;
}

}  // namespace coppice
