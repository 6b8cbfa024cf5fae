// Decides the tasks, classes and subsets of a job's searches from the distinct values of their columns.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "base/schema.h"
#include "config/job.h"
#include "io/source/cells.h"

namespace coppice {

inline constexpr size_t max_subset_count = 10'000;

struct DistinctValues {
  CellKind kind = CellKind::float64;
  // In any order, without repeats. It may stop once it is past the limit on classes or subsets.
  std::vector<std::string> spellings;
};

// What it takes to turn a column's cells into labels.
struct LabelCoding {
  Schema schema;  // without features
  bool as_booleans = false;
  std::vector<double> missing;  // numbers that mean that a row has no label
};

// Both throw InputError.
LabelCoding describe_label(const std::string& name, DistinctValues labels, const DataSpec& data,
                           const TaskHint& hint, Log& log);
// Numbers are in the order of their values, and texts in natural order.
std::vector<Subset> describe_subsets(const std::string& column, DistinctValues values);

// The likely task and classes, from the labels of a sample. It refuses nothing, as the sample may mislead.
Schema guess_label(const std::string& name, DistinctValues labels, const TaskHint& hint);

}  // namespace coppice
