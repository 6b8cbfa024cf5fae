#include "folds/keyed_permutation.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace coppice {
namespace {

// Pearson's statistic, in standard deviations from what equally likely cells give.
double unevenness(const std::vector<int>& counts) {
  const auto cells = static_cast<double>(counts.size());
  const double expected = std::accumulate(counts.begin(), counts.end(), 0) / cells;
  double statistic = 0;
  for (const int count : counts) statistic += std::pow(count - expected, 2) / expected;
  return (statistic - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST(KeyedPermutation, IsABijection) {
  for (const int64_t size : {1, 2, 3, 15, 16, 17, 100, 1023, 1025, 65535, 65536, 100003}) {
    const KeyedPermutation shuffle(mix64(size), size);
    std::vector<int> hits(size);
    for (int64_t item = 0; item < size; ++item) ++hits.at(shuffle(item));
    EXPECT_EQ(std::ranges::count(hits, 1), size);
  }
}

TEST(KeyedPermutation, SendsAPairOfFewItemsAnywhereEquallyOften) {
  for (const int64_t size : {3, 7, 16, 21}) {
    std::vector<int> counts(size * (size - 1));
    for (uint64_t key = 0; key < 20000; ++key) {
      const KeyedPermutation shuffle(mix64(key), size);
      ++counts[shuffle(0) * (size - 1) + (shuffle(1) - shuffle(0) + size) % size - 1];
    }
    EXPECT_LT(unevenness(counts), 4) << size;
  }
}

TEST(KeyedPermutation, SeparatesNeighboursInALargeRange) {
  for (const int64_t size : {int64_t{1000000}, (int64_t{1} << 40) - 5}) {
    const KeyedPermutation shuffle(7, size);
    for (const int64_t distance : {1, 1024}) {
      std::vector<int> tenths(100);
      std::vector<int> last_digits(100);
      for (int64_t item = 0; item < 50000; ++item) {
        const int64_t one = shuffle(item);
        const int64_t other = shuffle(item + distance);
        ++tenths.at(one * 10 / size * 10 + other * 10 / size);
        ++last_digits.at(one % 10 * 10 + other % 10);
      }
      EXPECT_LT(unevenness(tenths), 4);
      EXPECT_LT(unevenness(last_digits), 4);
    }
  }
}

}  // namespace
}  // namespace coppice
