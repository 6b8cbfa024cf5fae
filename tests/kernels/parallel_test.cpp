#include "kernels/api/parallel.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace coppice {
namespace {

TEST(Parallel, EachItemIsDoneOnceByAWorkerThatHasNoOther) {
  for (int round = 0; round < 2000; ++round) {
    const int threads = 1 + round % 7;
    std::vector<std::atomic<int>> done(round % 23);
    std::vector<std::atomic<int>> inside(threads);
    parallel_for(threads, std::ssize(done), [&](int64_t item, int worker) {
      EXPECT_EQ(++inside.at(worker), 1);
      ++done[item];
      --inside[worker];
    });
    for (const std::atomic<int>& count : done) ASSERT_EQ(count, 1);
  }
}

TEST(Parallel, AnExceptionReachesTheCallerAndTheThreadsGoOnWorking) {
  std::latch both(2);
  const auto fail_in_helper = [&](int64_t, int worker) {
    both.arrive_and_wait();
    if (worker != 0) throw std::range_error("in a helper");
  };
  EXPECT_THROW(parallel_for(2, 2, fail_in_helper), std::range_error);
  std::atomic<int64_t> sum = 0;
  parallel_for(2, 100, [&](int64_t item, int) { sum += item; });
  EXPECT_EQ(sum, 4950);
}

TEST(Parallel, GroupsHaveThreadsOfTheirOwnAndItemsDoNot) {
  std::latch all(6);
  parallel_groups(2, [&](int) {
    parallel_for(3, 3, [&](int64_t, int) {
      all.arrive_and_wait();
      const auto own = std::this_thread::get_id();
      parallel_for(4, 50, [&](int64_t, int) { EXPECT_EQ(std::this_thread::get_id(), own); });
    });
  });
}

}  // namespace
}  // namespace coppice
