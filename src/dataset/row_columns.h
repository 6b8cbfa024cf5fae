// What rows have besides their features: labels, weights and the other roles.
#pragma once

#include <vector>

#include "dataset/roles.h"
#include "io/source/cells.h"

namespace coppice {

// Of consecutive rows. A vector is empty if they lack the role.
struct RowColumns {
  std::vector<std::vector<float>> labels;
  std::vector<int32_t> subsets;
  RoleColumns roles;
  std::vector<Cells> kept;
  std::vector<std::vector<float>> start_margins;  // by output, under model.init_from
  std::vector<std::vector<float>> value_numbers;  // as in Dataset

  RowColumns slice(int64_t first, int64_t count) const;
  // Overwrites the rows from `first` on. Threads may do so at once, for different rows.
  void place(int64_t first, RowColumns rows);

  void serialize(auto& archive) { archive(labels, subsets, roles, kept, start_margins, value_numbers); }
};

// The same values as a `kind` that holds them, which text always does. Integers get all their `absent` flags.
Cells converted(Cells cells, CellKind kind);

}  // namespace coppice
