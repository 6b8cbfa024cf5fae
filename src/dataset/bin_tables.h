// From open tables, of any format, to a dataset.
#pragma once

#include <functional>
#include <optional>

#include "dataset/job_tables.h"

namespace coppice {

struct BinRequest {
  TaskHint hint;
  BinOptions options;                                  // but `admit` is not called
  std::function<void(Task)> check_task = [](Task) {};  // called for each label; it may throw InputError
  // It may give a hash to stand in for that of these tables, which have their origins by then.
  std::function<std::optional<uint64_t>()> features_hash = [] { return std::nullopt; };
  // The labels are read ahead of the features, so that a wrong task shows early. Text would be parsed again.
  bool labels_first = false;
  const Model* start = nullptr;  // model.init_from
};

// Collective. Streams the rows twice, for the edges and to bin them, and once more if it gives the tables
// origins. Throws InputError on all ranks.
Dataset bin_tables(const Reading& reading, JobTables& tables, const BinRequest& request);

}  // namespace coppice
