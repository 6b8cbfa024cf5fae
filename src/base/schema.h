// What a table's columns are, as far as a model must remember them.
#pragma once

#include <string>
#include <vector>

#include "base/task.h"

namespace coppice {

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

  bool operator==(const Schema&) const = default;
};

}  // namespace coppice
