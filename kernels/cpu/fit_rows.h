// A fit's per-row state.
#pragma once

#include <span>
#include <vector>

#include "kernels/api/portable.h"
#include "kernels/cpu/buffer.h"

namespace coppice {

struct FitRows {
  int64_t rows = 0;
  int outputs = 0;
  std::span<const float> labels;
  std::span<const float> weights;
  std::span<const uint8_t> tracked;  // empty: all rows
  Buffer<float> margins;             // [output][row]
  Buffer<float> predictions;         // the same, as they were at the start of the round
};

}  // namespace coppice
