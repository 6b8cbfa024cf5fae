// The checks that a GPU passes at the start of each run. They throw if it gives other bits than the CPU.
#pragma once

#include "comm/comm.h"
#include "device/trial.h"

namespace coppice {

void test_kernels(Device& gpu, const ReadInts& read);

// Collective.
void test_sums(Comm& comm, Device& gpu, const ReadInts& read);

}  // namespace coppice
