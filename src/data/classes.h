// Decides the task and its classes from the distinct labels and from what the job says.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "base/schema.h"
#include "config/job.h"
#include "source/cells.h"

namespace coppice {

struct DistinctLabels {
  CellKind kind = CellKind::float64;
  // As classes are spelt, in any order, without repeats. It may stop once it is past the limit on classes.
  std::vector<std::string> spellings;
};

// A schema without features. Throws InputError.
Schema describe_labels(DistinctLabels labels, const DataSpec& data, const TaskHint& hint, Log& log);

}  // namespace coppice
