// Reads labels and weights.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <string>

#include "base/schema.h"
#include "data/classes.h"
#include "data/share.h"

namespace coppice {

// Their places among a table's exact columns.
inline constexpr size_t label_column = 0;
inline constexpr size_t weight_column = 1;

// Collective. Throws InputError on all ranks.
DistinctLabels find_distinct_labels(Comm& comm, const Share& train, const DataSpec& data);

// The span of a regression's targets as the file has them, and the most that float32 moved one.
struct TargetRounding {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double error = 0;

  void include(const TargetRounding& other) {
    *this = {std::min(low, other.low), std::max(high, other.high), std::max(error, other.error)};
  }
};

// These fill the share's own places in an array over the slab's rows, and throw InputError on this rank.
// `train_kind` settles whether 0 and 1 are spelt as booleans.
TargetRounding read_labels(const Share& share, const Schema& schema, CellKind train_kind,
                           std::span<float> labels);
// A row without a label weighs 0, whatever the file says.
void read_weights(const Share& share, const std::string& column, std::span<const float> labels,
                  std::span<float> weights);

}  // namespace coppice
