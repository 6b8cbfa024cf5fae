// A copy of some of a dataset's rows, so that a search of data.for_each costs by its own rows. They keep
// their global numbers, and with them their folds, draws and checkpoint keys.
#pragma once

#include <span>
#include <vector>

#include "dataset/dataset.h"

namespace coppice {

// The values at these rows. A column that is not in use is empty, and stays so.
template <class T>
std::vector<T> picked(const std::vector<T>& column, std::span<const int32_t> rows) {
  std::vector<T> values;
  if (column.empty()) return values;
  values.reserve(rows.size());
  for (const int32_t row : rows) values.push_back(column[row]);
  return values;
}

Cells picked(const Cells& column, std::span<const int32_t> rows);

// This rank's ascending rows of each value of data.for_each.
std::vector<std::vector<int32_t>> rows_by_subset(const SearchColumns& searches);

// It has only what goes by row, and only one of the labels. `rows` ascend.
Dataset cut_of(const Dataset& whole, std::span<const int32_t> rows, size_t label);
int64_t bytes_of_cut(const Dataset& whole, std::span<const int32_t> rows);  // at most

// Exchanges all that goes by row.
void swap_rows(Dataset& a, Dataset& b);

}  // namespace coppice
