// What a table's columns are, as far as a model must remember them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/category_statistics.h"
#include "base/input_record.h"
#include "base/task.h"

namespace coppice {

// The values of a categorical feature. In a tile, a slab and a tree, a value is its code. One that is not
// listed is missing.
struct Categories {
  std::int32_t feature = 0;
  bool are_text = true;             // else numbers that data.categorical names
  std::vector<std::string> values;  // ordered by their bytes
  std::vector<std::uint8_t> codes;  // beside the values; the rarest share the last, if there are too many
  std::int32_t code_count = 0;      // at most 255

  bool operator==(const Categories&) const = default;
};

// The rows that one search of data.for_each learns from.
struct Subset {
  std::string column;
  std::string value;  // as Cells::spell has it

  bool operator==(const Subset&) const = default;
};

// The column of data.offset or data.exposure.
struct OffsetColumn {
  std::string name;
  bool is_exposure = false;  // then its logarithm is added to the margin

  bool operator==(const OffsetColumn&) const = default;
};

struct Schema {
  std::vector<std::string> feature_names;
  std::string label_name;
  Task task = Task::regression;
  // Spelt as in the input and sorted by value; none for regression. A label is a position in this list.
  std::vector<std::string> classes;
  int positive_class = 1;       // binary: the class whose probability the model's one output gives
  std::vector<double> missing;  // numbers that mean missing
  // The width of the 2-D datasets whose features have no names but their indices; zero if there are none.
  std::int64_t numbered_columns = 0;
  std::vector<Categories> categories;  // by ascending feature
  std::optional<Subset> subset;
  InputRecord inputs;
  std::optional<OffsetColumn> offset;
  std::vector<double> quantiles;  // ascending; empty unless there are several

  std::shared_ptr<const CategoryStatistics> statistics;  // null if there are none

  // The features that rows bring with them.
  std::span<const std::string> input_names() const {
    return std::span(feature_names).first(feature_names.size() - (statistics ? statistics->features() : 0));
  }

  int outputs() const {
    return static_cast<int>(task == Task::multiclass ? classes.size()
                                                     : std::max<std::size_t>(quantiles.size(), 1));
  }

  // The output that stands for them all where one number is wanted: the quantile nearest to the median.
  int main_output() const {
    return static_cast<int>(
        std::ranges::min_element(quantiles, {}, [](double alpha) { return std::abs(alpha - 0.5); }) -
        quantiles.begin());
  }

  bool operator==(const Schema&) const = default;
};

}  // namespace coppice
