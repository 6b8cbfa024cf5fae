// Opens the table whose features a job chooses.
#pragma once

#include "data/catalog.h"
#include "data/table.h"

namespace coppice {

// Collective. Like open_table, but the features are what `choice` picks in the first file with rows, and it
// must pick the same in the others. Throws InputError on all ranks.
Table open_table(Comm& comm, TableRequest request, const FeatureChoice& choice, Log& log);

}  // namespace coppice
