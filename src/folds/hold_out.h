// Sets a fraction of some rows aside: the test rows, and those that early stopping watches.
#pragma once

#include "folds/folds.h"

namespace coppice {

// Collective. Moves the rows of data.test_size from `folds.train` to `folds.test`. Throws InputError on all
// ranks.
void hold_out_test_rows(Comm& comm, const Job& job, const Dataset& data, Folds& folds, Log& log);

}  // namespace coppice
