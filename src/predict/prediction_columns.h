// The columns that every file of predictions has: `prediction`, then `proba_<class>` for each class.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/write/table_writer.h"
#include "model/link.h"

namespace coppice {

class PredictionColumns {
 public:
  // No classes for regression. `prefix` goes before each name. Several quantiles get prediction_<alpha>.
  PredictionColumns(std::span<const std::string> classes, TableFormat format, const std::string& prefix = "",
                    std::span<const double> quantiles = {});

  bool has_classes() const { return classes_.size() > 0; }

  const std::vector<OutputColumn>& columns() const { return columns_; }

  // A label is a position among the classes, or the target of a regression.
  Cells label_cells(std::span<const float> labels) const;

 private:
  // By position. CSV has them as the input spelt them, and other formats as numbers or booleans if all are.
  Cells classes_;
  std::vector<OutputColumn> columns_;
};

// Some rows of those columns, which are missing until set.
class PredictionCells {
 public:
  PredictionCells(const PredictionColumns& columns, int64_t rows);

  // The row's margins lie `stride` apart. `positions` are those of the link's classes among the columns', or
  // empty if they are the same. Any other class has the probability zero.
  void set(int64_t row, const Link& link, const float* margins, int64_t stride,
           std::span<const int> positions = {});

  void move_to_end_of(std::vector<Cells>& columns);

 private:
  const PredictionColumns& columns_;
  std::vector<float> predicted_classes_;
  std::vector<Cells> numbers_;  // the probabilities, or the prediction of a regression
  std::vector<double> results_;
};

// Booleans or numbers if Cells::spell gives every value back from those, and else text.
Cells cells_spelt_as(std::span<const std::string> values);

std::optional<std::string> repeated_name(std::span<const OutputColumn> columns);

}  // namespace coppice
