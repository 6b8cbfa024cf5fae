// Device memory that is taken and given back in stream order, so that neither waits for the device.
#pragma once

#include "kernels/cuda/runtime.h"

namespace coppice::cuda {

class MemoryPool {
 public:
  struct GiveBack {
    MemoryPool* pool;
    size_t bytes;
    void operator()(void* data) const;
  };
  using Block = std::unique_ptr<void, GiveBack>;  // it must not outlive its pool

  MemoryPool(int ordinal, cudaStream_t stream);

  Block take(size_t bytes);  // not initialised

  int64_t free_bytes() const;
  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  cudaStream_t stream_;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace coppice::cuda
