// Opens the table whose features a job chooses.
#pragma once

#include "io/source/catalog.h"
#include "table/table.h"

namespace coppice {

// Collective. Like open_table, but the features are what `choice` picks in the first file with rows, and it
// must pick the same in the others. Throws InputError on all ranks.
Table open_table(const Reading& reading, const Input& input, TableRequest request,
                 const FeatureChoice& choice);

// Collective. The columns of the first file that has any, with those of its key=value folders.
Catalog first_catalog(const Reading& reading, const Input& input);
// Collective. The same, but it refuses a later file that has more columns, unless the job leaves those out.
Catalog common_catalog(const Reading& reading, const Input& input);

}  // namespace coppice
