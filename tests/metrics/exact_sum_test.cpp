#include "base/exact_sum.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "comm/exact_sums.h"
#include "comm/mpi/mpi_comm.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double largest = std::numeric_limits<double>::max();
constexpr double smallest = std::numeric_limits<double>::denorm_min();

ExactSum one_by_one(const std::vector<double>& values) {
  ExactSum sum;
  for (const double value : values) sum.add(value);
  return sum;
}

// Checks on the way that the vector path gives the same.
double sum_of(std::vector<double> values) {
  const double plain = one_by_one(values).value();
  values.resize(values.size() + 16);
  ExactSum sum;
  sum.add(values);
  EXPECT_EQ(bits_as<uint64_t>(sum.value()), bits_as<uint64_t>(plain));
  return plain;
}

// Of both signs, with exponent fields in [lowest, lowest + spread).
std::vector<double> random_doubles(uint64_t seed, size_t size, uint64_t lowest, uint64_t spread) {
  std::vector<double> values(size);
  for (size_t i = 0; i < size; ++i) {
    const uint64_t bits = derive_key(seed, i);
    values[i] = bits_as<double>((bits & 0x800fffffffffffffULL) | ((lowest + mix64(bits) % spread) << 52U));
  }
  return values;
}

TEST(ExactSum, LosesNothing) {
  EXPECT_EQ(sum_of({}), 0);
  EXPECT_EQ(sum_of({1e300, 1, -1e300}), 1);
  EXPECT_EQ(sum_of({largest, largest, -smallest, -largest, -largest}), -smallest);
  EXPECT_EQ(sum_of(std::vector(10, 0.1)), 1);
  EXPECT_EQ(sum_of({smallest, smallest, smallest}), 3 * smallest);
}

TEST(ExactSum, RoundsOnceToNearestEven) {
  for (const double sign : {1.0, -1.0}) {
    EXPECT_EQ(sum_of({sign, sign * 0x1p-53}), sign);
    EXPECT_EQ(sum_of({sign, sign * 0x1p-53, sign * smallest}), sign * (1 + 0x1p-52));
    EXPECT_EQ(sum_of({sign, sign * 0x3p-53}), sign * (1 + 0x1p-51));
    EXPECT_EQ(sum_of({sign, sign * 0x3p-53, -sign * smallest}), sign * (1 + 0x1p-52));
  }
}

TEST(ExactSum, OfTwoIsTheProcessorsOwnSum) {
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    const std::vector<double> pair = random_doubles(seed, 2, seed % 1988, 60);
    ASSERT_EQ(sum_of(pair), pair[0] + pair[1]) << seed;
  }
}

TEST(ExactSum, InfinitiesAndNanAddAsUsual) {
  EXPECT_EQ(sum_of({1, infinity, infinity}), infinity);
  EXPECT_EQ(sum_of({-infinity, largest, largest}), -infinity);
  EXPECT_EQ(sum_of({largest, largest}), infinity);
  EXPECT_TRUE(std::isnan(sum_of({infinity, -infinity})));
  EXPECT_TRUE(std::isnan(sum_of({1, std::nan("")})));
}

TEST(ExactSum, LongRunsOfTheWidestValuesDoNotOverflow) {
  for (int exponent = 0; exponent < 32; ++exponent) {
    const double value = std::ldexp(exponent % 2 == 0 ? 0x1.fffffffffffffp0 : -0x1.fffffffffffffp0, exponent);
    EXPECT_EQ(sum_of(std::vector(8192, value)), 8192 * value);
  }
}

TEST(ExactSum, SpansGiveTheSameDigitsAsSingleValuesOnEveryInstructionSet) {
  const std::vector<std::pair<uint64_t, uint64_t>> ranges = {{1020, 3}, {980, 70}, {800, 400}, {0, 2047},
                                                             {0, 1},    {0, 60},   {2040, 4},  {2040, 7}};
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const auto& [lowest, spread] : ranges) {
      for (const size_t size : {7, 8, 1023, 1024, 2500}) {
        const std::vector<double> values = random_doubles(size + spread, size, lowest, spread);
        ExactSum sum;
        sum.add(values);
        ExactSum expected = one_by_one(values);
        EXPECT_TRUE(std::ranges::equal(sum.limbs(), expected.limbs()))
            << lowest << " " << spread << " " << size;
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(ExactSum, MergesOverThreadsAndRanksToTheSumOfAll) {
  Comm comm = world_comm();
  const std::vector<double> values = random_doubles(5, 5000, 900, 200);
  std::vector<ExactSum> sums(3);
  ExactSum other;
  for (size_t i = comm.rank(); i < values.size(); i += comm.size())
    (i % 7 < 3 ? sums[0] : other).add(values[i]);
  sums[0].merge(other);
  if (comm.rank() + 1 == comm.size()) sums[1].add(-infinity);

  const std::vector<double> expected = {sum_of(values), -infinity, 0};
  EXPECT_EQ(sum_over_ranks(comm, sums), expected);
  EXPECT_EQ(sum_over_ranks(comm, sums), expected);  // the sums themselves stay local
}

}  // namespace
}  // namespace coppice
