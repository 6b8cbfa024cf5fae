// Checked calls to the CUDA runtime, and owners for its handles.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <string>
#include <type_traits>

#include "kernels/cuda/cuda_device.h"

namespace coppice::cuda {

// A kernel's fault shows in a later call, so `doing` says where it was noticed and not always what caused it.
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw CudaError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

inline cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "asking for a GPU's properties");
  return properties;
}

// A release fails only after an error that has been reported already.
template <auto Release>
struct Releaser {
  template <class T>
  void operator()(T* handle) const {
    static_cast<void>(Release(handle));
  }
};

template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

}  // namespace coppice::cuda
