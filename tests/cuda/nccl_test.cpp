// NCCL itself, over as many ranks as the test was started on. One rank is enough to make every call.
#include <gtest/gtest.h>

#include <array>

#include "comm/mpi/mpi_comm.h"
#include "device/rank_gpu.h"
#include "kernels/cuda/cuda_device.h"

namespace coppice {
namespace {

TEST(Nccl, ConnectsSumsAHistogramAndDisconnects) {
  Comm world = world_comm();
  std::unique_ptr<Device> gpu;
  try {
    gpu = open_gpu(find_gpu(world.same_node().rank()), {}, true);
  } catch (const NoGpu& reason) {
    GTEST_SKIP() << "NO NCCL, so it was not checked: " << reason.what();
  }
  const Slab slab{.rows = 1, .features = {{0, 2}}, .runs = {{0, 0, 1}}, .codes = {1}};
  const auto backend = gpu->open(slab, {1, 1, 6});
  backend->adopt_trees(std::array{SplitRule{}}, {{1}, {{0, {3, -5}}}});
  const int64_t ranks = world.size();
  for (int connections = 0; connections < 2; ++connections) {
    const std::unique_ptr<DeviceReducer> link = connect_gpus(*gpu, world);
    const Ints histogram = backend->build({std::array{Node{.slots = 2}}, {}});
    link->sum(histogram);
    EXPECT_EQ(dynamic_cast<CudaDevice&>(*gpu).read(histogram),
              (std::vector<int64_t>{0, 0, -5 * ranks, 3 * ranks, -5 * ranks, 3 * ranks}));
  }
}

}  // namespace
}  // namespace coppice
