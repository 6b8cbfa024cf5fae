// What the kernels see of a back end's state. All pointers are into device memory.
#pragma once

#include "kernels/api/backend.h"

namespace coppice::cuda {

struct FitView {
  float* margins = nullptr;      // [output][row]
  float* predictions = nullptr;  // [output][row]
  const float* labels = nullptr;
  const float* weights = nullptr;
  const uint8_t* tracked = nullptr;  // null: every row
  int32_t outputs = 0;
};

// Positions in TreesView::entries.
struct RowRange {
  int64_t begin;
  int64_t end;

  COPPICE_SHARED int64_t size() const { return end - begin; }
};

// The trees that are being grown. `entries` has two halves: a partition moves a node's rows to the same
// place in the other half, which no other live node can hold.
struct TreesView {
  Entry* entries = nullptr;
  int64_t half = 0;
  RowRange* ranges = nullptr;        // by RowsHandle
  const SplitRule* rules = nullptr;  // by TreeSlot
  int32_t lanes = 0;
};

struct SplitCandidates {
  int32_t list_begin;
  int32_t list_size;
  Summed summed;

  COPPICE_SHARED int32_t count(int32_t feature_count) const {
    return list_size == all_features ? feature_count : list_size;
  }

  // The feature at a position, and its first slot in the node's histogram. It serves host memory too.
  COPPICE_SHARED ListedFeature at(int32_t position, const ListedFeature* lists,
                                  const FeatureBins* features) const {
    if (list_size == all_features) return {position, features[position].offset};
    const ListedFeature listed = lists[list_begin + position];
    return {listed.feature,
            summed == Summed::listed_features ? listed.offset : features[listed.feature].offset};
  }
};

// The features that a node may split on.
COPPICE_SHARED SplitCandidates candidates_of(const Node& node) {
  return {node.list_begin, node.list_size, node.summed};
}

}  // namespace coppice::cuda
