// A node's candidate splits, gathered from many features and then scored in vector loops.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/api/backend.h"
#include "kernels/cpu/buffer.h"

namespace coppice {

struct SplitCandidates {
  static constexpr int64_t capacity = 3 * max_codes + 8;  // a feature gives up to 2 * max_codes

  // The candidates [begin, end) are one feature's. With `missing`, each bin has two: missing right, then
  // left.
  struct Run {
    int32_t feature;
    int32_t begin;
    int32_t end;
    bool missing;
  };

  std::vector<int> lanes;       // those in use: a class that the node lacks changes no score
  std::vector<int64_t> totals;  // of the node, for each lane in use
  Buffer<int64_t> left;         // [lane in use][capacity]: the sums left of each candidate
  std::array<uint8_t, capacity> bins{};
  std::vector<Run> runs;
  int32_t count = 0;

  int64_t* left_of(size_t lane_in_use) const { return left.data() + lane_in_use * capacity; }
};

// The first candidate with the highest `split_score`, if that beats `best`, which is then raised; else -1.
int32_t best_candidate(const SplitRule& rule, const SplitCandidates& candidates, double& best);

}  // namespace coppice
