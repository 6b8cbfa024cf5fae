// What rows have besides their features: labels, weights and the other roles.
#pragma once

#include <vector>

#include "comm/bytes.h"
#include "source/cells.h"

namespace coppice {

// Of consecutive rows. A vector is empty if they lack the role.
struct RowColumns {
  std::vector<std::vector<float>> labels;
  std::vector<float> weights;
  std::vector<int32_t> subsets;
  std::vector<int64_t> groups;
  std::vector<double> times;
  std::vector<int32_t> fold_numbers;
  std::vector<Cells> kept;

  RowColumns slice(int64_t first, int64_t count) const;
  // Overwrites the rows from `first` on. Threads may do so at once, for different rows.
  void place(int64_t first, RowColumns rows);

  void pack(ByteWriter& writer) const;
  static RowColumns unpack(ByteReader& reader);
};

// The same values as a `kind` that holds them, which text always does. Integers get all their `absent` flags.
Cells converted(Cells cells, CellKind kind);

}  // namespace coppice
