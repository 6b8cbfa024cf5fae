// The files behind data.train, data.validation or data.test, wherever they lie, after the SQL step.
#pragma once

#include <map>

#include "table/input.h"

namespace coppice {

// Collective. Ranks list what they see and agree on the union. `first_file_only` is for estimates, and
// applies only where there is an SQL step. Throws InputError on all ranks.
Input find_input(const Reading& reading, InputRole role, bool first_file_only = false);

// For a job whose inputs are paths.
inline TableSource from_files() {
  return [](const Reading& reading, InputRole role) { return find_input(reading, role); };
}

// Collective. The same for data.train, as the new rows of a model.
Input find_new_rows(const Reading& reading, const InputRecord& trained_on);

}  // namespace coppice
