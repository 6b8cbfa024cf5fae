// The keys that only some objectives take, and LightGBM's names that mean more than one parameter of ours.
#pragma once

#include "config/job.h"
#include "config/value.h"

namespace coppice {

// Adds what LightGBM's names imply to model.params, unless the job states it. Before the keys are read.
void spell_out_lightgbm_names(Value& document, const Log& log);

// After `derive_task`. Notes the job's quantiles in its hint, and throws InputError if a key does not fit.
void check_objective_keys(const Value& document, Job& job);

}  // namespace coppice
