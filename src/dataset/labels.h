// Turns the cells of a label into classes or targets.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <string>

#include "base/schema.h"
#include "dataset/value_numbers.h"
#include "table/table.h"

namespace coppice {

// The cells of one column for some rows of a table.
struct ColumnCells {
  const Table& table;
  const std::string& name;
  RowRange rows;
  Cells cells;

  std::string locate(size_t row) const { return table.locate(rows.begin + static_cast<int64_t>(row)); }
};

// Whether the cell is missing, or one of the numbers that mean so.
bool means_missing(const Cells& cells, size_t row, std::span<const double> missing);

// Equal numbers are spelt alike whatever their type, so files may differ in it.
std::string class_spelling(const Cells& cells, size_t row, bool as_boolean);
ValueNumbers::Speller class_speller(std::vector<double> missing, bool as_booleans);

// The span of a regression's targets as the file has them, and the most that float32 moved one.
struct TargetRounding {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double error = 0;

  void include(const TargetRounding& other) {
    *this = {std::min(low, other.low), std::max(high, other.high), std::max(error, other.error)};
  }
};

// These throw InputError on this rank. A row without a label gets NaN.
void check_labels_finite(const ColumnCells& column, std::span<const double> missing);
std::vector<float> targets_of(const ColumnCells& column, std::span<const double> missing,
                              TargetRounding& rounding);
// `numbers` began with the schema's classes.
std::vector<float> classes_of(const ColumnCells& column, const Schema& schema, ValueNumbers& numbers);

}  // namespace coppice
