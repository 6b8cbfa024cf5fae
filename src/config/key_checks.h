// Refuses keys that are each right but do not go together.
#pragma once

#include "config/job.h"
#include "config/value.h"

namespace coppice {

// Throws InputError. The job has its grid.
void check_keys_agree(const Job& job, const Value& document, const Log& log);

}  // namespace coppice
