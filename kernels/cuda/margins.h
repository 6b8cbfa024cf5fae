// The kernels that work on fits' margins.
#pragma once

#include "kernels/cuda/stream.h"
#include "kernels/cuda/views.h"

namespace coppice::cuda {

void fill_margins(Stream& stream, const FitView& fit, int32_t rows, std::span<const float> initial_margins);

// In these, `fits` is indexed by FitSlot.
std::vector<int64_t> gradient_max(Stream& stream, std::span<const FitView> fits, int32_t rows,
                                  std::span<const FitRound> rounds);
void add_trees(Stream& stream, const SlabView& slab, std::span<const FitView> fits,
               std::span<const TreeView> trees);

}  // namespace coppice::cuda
