// The kernels that give nodes their rows.
#pragma once

#include "kernels/cuda/resident_slab.h"
#include "kernels/cuda/views.h"

namespace coppice::cuda {

// Appends each tree's rows to the range of its root, which is empty and has room. `fits` is by FitSlot.
void start_trees(Stream& stream, const ResidentSlab& slab, const TreesView& trees,
                 std::span<const FitView> fits, std::span<const TreeSpec> specs);

void partition(Stream& stream, const SlabView& slab, const TreesView& trees,
               std::span<const NodeSplit> splits);

void transpose(Stream& stream, const SlabView& dense, uint8_t* columns);

RowPacket export_rows(Stream& stream, const TreesView& trees, std::span<const RowsHandle> nodes);

}  // namespace coppice::cuda
