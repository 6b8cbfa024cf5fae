// Sums several nodes at once, each in one lane of a vector.
//
// The roots of a round's trees have mostly the same rows, and so do many nodes below them. A row's bin is the
// same in every tree, so one vector add serves them all, with zeros for the nodes that lack the row.
#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/node_task.h"
#include "kernels/cpu/rows_by_slot.h"

namespace coppice {

using Bundle = std::vector<int32_t>;  // positions among a step's nodes

// Of the nodes that share enough rows for that to pay. By slot, even one node may be a bundle.
std::vector<Bundle> choose_bundles(std::span<const NodeTask> tasks, bool may_go_by_slot);

struct BundleShare {
  int first_shard = 0;
  int end_shard = 0;
  int32_t first_feature = 0;  // a sparse slab's features are not divided
  int32_t end_feature = 0;
};

// Adds the rows that are marked, and leaves those that are listed. `shared` lies beside `tasks`, and
// `by_slot` may be null.
void sum_bundle(std::span<const NodeTask> tasks, std::span<SharedHistogram> shared, const Bundle& bundle,
                BundleShare share, const RowsBySlot* by_slot, Buffer<int64_t>& scratch);

}  // namespace coppice
