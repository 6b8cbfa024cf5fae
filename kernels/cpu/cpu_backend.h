// The Backend calls on a CPU: this shares each call's work between threads, and the kernels do it.
#pragma once

#include <memory>

#include "kernels/api/backend.h"

namespace coppice {

std::unique_ptr<Backend> make_cpu_backend(const Slab& slab, const Capacity& capacity);

}  // namespace coppice
