#include "output/console/doctor_report.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace coppice {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<RankCheckup> healthy_ranks(int count) {
  std::vector<RankCheckup> ranks(count, {"", 8, 8, 4, 32, int64_t{64} << 30, "H100", int64_t{79} << 30,
                                         "0.1.0", "Open MPI v5", "1.14.3", "CUDA 13.0", "27.0.0", "v1.5.1"});
  for (int rank = 0; rank < count; ++rank) {
    ranks[rank].host = "node" + std::to_string(rank / 4);
    ranks[rank].memory_bytes += rank << 10;
  }
  return ranks;
}

const SumSeconds fast = {.mpi = {5e-6, 40e-6, 400e-6, 4e-3}};

TEST(Doctor, AThousandRanksTakeAFewLinesInWhichTheOddNodeShows) {
  std::vector<RankCheckup> ranks = healthy_ranks(1000);
  EXPECT_THAT(diagnose(ranks, fast), IsEmpty());
  for (int rank = 500; rank < 504; ++rank) {
    ranks[rank].gpu_free_bytes /= 2;
    ranks[rank].hdf5 = "1.10.8";
  }
  const std::string text = ranks_text(ranks);
  EXPECT_LT(std::ranges::count(text, '\n'), 15);
  EXPECT_THAT(text, AllOf(HasSubstr("0-499, 504-999  node0, node1, node2 and 246 more"), HasSubstr("500-503"),
                          HasSubstr("1.10.8 on node125")));
  EXPECT_THAT(diagnose(ranks, fast), ElementsAre(HasSubstr("node125 have much less free GPU memory"),
                                                 HasSubstr("HDF5 differs between hosts, as on node125")));
}

TEST(Doctor, ASlowNetworkIsBlamedUnlessTheCoresAreShared) {
  std::vector<RankCheckup> ranks = healthy_ranks(8);
  const SumSeconds slow_gpus = {.mpi = fast.mpi, .nccl = {20e-6, 1e-3, 10e-3, 0.2}};
  EXPECT_THAT(network_text(slow_gpus),
              AllOf(HasSubstr("5.0 us"), HasSubstr("4.19 GB/s"), HasSubstr("200.0 ms")));
  EXPECT_THAT(diagnose(ranks, slow_gpus), ElementsAre(HasSubstr("NCCL are slow")));
  ranks[7].node_cores = 2;
  EXPECT_THAT(diagnose(ranks, slow_gpus), ElementsAre(HasSubstr("more ranks than cores on node1")));
}

}  // namespace
}  // namespace coppice
