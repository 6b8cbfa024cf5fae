// From open tables, of any format, to a dataset.
#pragma once

#include <optional>

#include "data/dataset.h"
#include "data/table.h"

namespace coppice {

// They have rows and the same features. Their exact columns are the label and, if there is one, the weight.
struct Tables {
  Table train;
  std::optional<Table> validation;
  std::optional<Table> test;
};

// Both are collective and throw InputError on all ranks.
Schema schema_of(Comm& comm, const Tables& tables, const DataSpec& data, const TaskHint& hint, Log& log);
Dataset bin_tables(Comm& comm, const Tables& tables, Schema schema, const DataSpec& data,
                   const BinOptions& options, Log& log);

}  // namespace coppice
