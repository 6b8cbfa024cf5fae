// Sums over NCCL of a buffer that means nothing, to time the GPUs' network.
#pragma once

#include <cstdint>
#include <functional>

#include "comm/nccl/reducer.h"

namespace coppice {

// The result is collective: it sums so many zeros, at most `most_values`, and waits for the end. It must not
// outlive `reducer`. `ordinal` is the selected GPU.
std::function<void(std::int64_t values)> make_sum_probe(NcclReducer& reducer, int ordinal,
                                                        std::int64_t most_values);

}  // namespace coppice
