// The state of fits and growing trees in device memory, behind the Backend interface.
#pragma once

#include "kernels/cuda/resident_slab.h"

namespace coppice::cuda {

std::unique_ptr<Backend> make_backend(std::shared_ptr<Stream> stream,
                                      std::shared_ptr<const ResidentSlab> slab, const Capacity& capacity);

}  // namespace coppice::cuda
