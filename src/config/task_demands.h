// What a job's settings say of the task, and whether they agree.
#pragma once

#include "config/job.h"
#include "config/value.h"

namespace coppice {

// Fills job.task_demands and the rest of job.task_hint from a job that has otherwise been read from
// `document`. Throws InputError if two settings fit no task together.
void derive_task(const Value& document, Job& job);

}  // namespace coppice
