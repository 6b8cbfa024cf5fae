#include "kernels/cuda/memory_pool.h"

#include <limits>

namespace coppice::cuda {
namespace {

std::string mebibytes(int64_t bytes) { return std::to_string(divide_up<int64_t>(bytes, 1 << 20)) + " MiB"; }

}  // namespace

MemoryPool::MemoryPool(int ordinal, cudaStream_t stream) : stream_(stream) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  pool_.reset(pool);
  // By default a pool returns its spare memory to the driver at every wait.
  uint64_t keep_bytes = std::numeric_limits<uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_bytes), "making a memory pool");
}

MemoryPool::Block MemoryPool::take(size_t bytes) {
  if (bytes == 0) return {};
  void* data = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream_);
  if (status == cudaErrorMemoryAllocation) {
    throw CudaError("the GPU is out of memory: the job holds " + mebibytes(used_bytes_) + " and needs " +
                    mebibytes(static_cast<int64_t>(bytes)) + " more, but " + mebibytes(free_bytes()) +
                    " is free; use more ranks with a GPU each, or --device cpu");
  }
  check(status, "allocating device memory");
  used_bytes_ += static_cast<int64_t>(bytes);
  peak_bytes_ = larger(peak_bytes_, used_bytes_);
  return {data, {this, bytes}};
}

void MemoryPool::GiveBack::operator()(void* data) const {
  static_cast<void>(cudaFreeAsync(data, pool->stream_));  // as in Releaser
  pool->used_bytes_ -= static_cast<int64_t>(bytes);
}

int64_t MemoryPool::free_bytes() const {
  size_t outside_pool = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&outside_pool, &total), "asking for the free memory");
  uint64_t reserved = 0;
  check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &reserved),
        "asking for the free memory");
  return static_cast<int64_t>(outside_pool + reserved) - used_bytes_;
}

}  // namespace coppice::cuda
