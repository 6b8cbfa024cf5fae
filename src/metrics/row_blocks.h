// The selected rows, a cache-sized block at a time, with the results that a user would see for them.
#pragma once

#include <functional>
#include <span>

#include "metrics/scores.h"

namespace coppice {

inline constexpr size_t max_block_rows = 1024;

struct ScoredBlock {
  std::span<const float> labels;
  std::span<const float> weights;   // ones, where the rows have none
  std::span<const double> results;  // [row][column], as Link::apply gives them

  size_t size() const { return labels.size(); }
};

// Calls work(block, worker) for blocks that cover this rank's selected rows, in no fixed order.
void for_each_block(int threads, const ScoredRows& rows,
                    const std::function<void(const ScoredBlock&, int)>& work);

// The sum of a mask's zeros and ones.
int64_t count_selected(std::span<const uint8_t> selected);

// Replaces each probability by minus its log, after clipping it to [epsilon, 1 - epsilon].
void to_log_losses(std::span<double> probabilities);

}  // namespace coppice
