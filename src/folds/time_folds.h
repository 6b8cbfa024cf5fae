// Splits by time. Ranks find the cuts by counting, so the times stay where they are.
#pragma once

#include "folds/folds.h"

namespace coppice {

// Both are collective, and throw InputError on all ranks. A row's time is its data.time, or else its place
// among the rows being split. With data.group, a group goes where its earliest row does.

// Like TimeSeriesSplit over `folds.train`, with each cut moved to the nearest change of time.
void cut_time_folds(Comm& comm, const Job& job, const Dataset& data, Folds& folds);

// The latest rows in `mask`: about `count` of them, and at least one, but not all. `key` is for messages.
SetAside latest_rows(Comm& comm, const Job& job, const Dataset& data, const RowMask& mask, int64_t count,
                     std::string_view key);

}  // namespace coppice
