#include "gpu/rank_gpu.h"

#include <optional>

#include "comm/nccl/reducer.h"
#include "gpu/self_test.h"
#include "kernels/cuda/cuda_device.h"

namespace coppice {
namespace {

// The reducer ends before the stream that it uses.
class RankGpu final : public CudaDevice {
 public:
  RankGpu(Comm& comm, int ordinal)
      : CudaDevice(ordinal, [this](const std::function<bool()>& done) { wait_until(done); }), comm_(comm) {}

  ReadInts reader() {
    return [this](Ints values) { return read(values); };
  }

  void connect() {
    if (comm_.size() == 1) return;
    reducer_.emplace(comm_);
    test_sums(comm_, *this, reader());
  }

 private:
  // Comm counts its waits as communication, which those of a GPU on its own are not.
  void wait_until(const std::function<bool()>& done) {
    if (reducer_) {
      reducer_->wait_until(done, "the GPUs");
    } else {
      alone_.wait_until(done, "the GPU");
    }
  }

  Comm& comm_;
  Comm alone_ = Comm::alone();
  std::optional<NcclReducer> reducer_;
};

}  // namespace

bool gpus_are_emulated() { return COPPICE_EMULATED != 0; }

FoundGpu find_gpu(int node_rank) {
  try {
    const std::vector<GpuIdentity> gpus = visible_gpus();
    const GpuIdentity& mine = gpus[node_rank % gpus.size()];  // a launcher may show each rank only its own
    return {mine.ordinal, mine.uuid};
  } catch (const CudaError& error) {
    throw NoGpu(error.what());
  }
}

std::unique_ptr<Device> open_gpu(Comm& comm, const FoundGpu& gpu) {
  try {
    if (comm.size() > 1) require_nccl();
    auto device = std::make_unique<RankGpu>(comm, gpu.ordinal);
    test_kernels(*device, device->reader());
    return device;
  } catch (const CudaError& error) {
    throw NoGpu(error.what());
  } catch (const NcclError& error) {
    throw NoGpu(error.what());
  }
}

void connect_gpus(Device& opened) { dynamic_cast<RankGpu&>(opened).connect(); }

}  // namespace coppice
