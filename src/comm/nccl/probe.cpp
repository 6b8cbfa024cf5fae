#include "comm/nccl/probe.h"

#include <cuda_runtime.h>
#include <fmt/core.h>

#include <memory>

namespace coppice {
namespace {

void check_probe(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw NcclError(fmt::format("CUDA failed in timing the GPUs' network: {}", cudaGetErrorString(status)));
}

struct Zeros {
  Zeros() = default;
  Zeros(const Zeros&) = delete;
  Zeros& operator=(const Zeros&) = delete;

  ~Zeros() {  // nothing can be done here about a failure
    if (data != nullptr) cudaFreeAsync(data, stream);
    if (stream != nullptr) cudaStreamDestroy(stream);
    if (pool != nullptr) cudaMemPoolDestroy(pool);
  }

  void allocate(int ordinal, size_t bytes) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = ordinal;
    check_probe(cudaMemPoolCreate(&pool, &properties));
    check_probe(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check_probe(cudaMallocFromPoolAsync(&data, bytes, pool, stream));
    check_probe(cudaMemsetAsync(data, 0, bytes, stream));
  }

  bool is_idle() const {
    const cudaError_t status = cudaStreamQuery(stream);
    if (status != cudaErrorNotReady) check_probe(status);
    return status == cudaSuccess;
  }

  cudaMemPool_t pool = nullptr;  // the kind of memory that histograms are in
  cudaStream_t stream = nullptr;
  void* data = nullptr;
};

}  // namespace

std::function<void(int64_t)> make_sum_probe(NcclReducer& reducer, int ordinal, int64_t most_values) {
  const auto zeros = std::make_shared<Zeros>();
  zeros->allocate(ordinal, most_values * sizeof(int64_t));
  return [&reducer, zeros](int64_t values) {
    reducer.sum({.data = static_cast<int64_t*>(zeros->data),
                 .size = values,
                 .on_device = true,
                 .stream = zeros->stream});
    reducer.wait_until([&] { return zeros->is_idle(); }, "the GPUs");
  };
}

}  // namespace coppice
