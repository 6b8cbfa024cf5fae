// Runs a kernel: one block at a time, with a fiber for each thread, both in shuffled order.
#pragma once

#include <cuda_runtime.h>

namespace coppice::emulation {

void run_grid(const Launch& launch);

}  // namespace coppice::emulation
