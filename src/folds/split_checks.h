// Refuses, before any training, a split of the rows that could not be fitted or scored.
#pragma once

#include "folds/folds.h"

namespace coppice {

// Collective. Throws InputError on all ranks.
void check_folds(Comm& comm, const Job& job, const Dataset& data, const Folds& folds, Log& log);
// Collective. Throws InputError on all ranks.
void check_carved_rows(Comm& comm, const Job& job, const Dataset& data, const SetAside& sides);

}  // namespace coppice
