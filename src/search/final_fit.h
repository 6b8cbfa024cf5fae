// Fits one candidate on all training rows, and scores it on the test and validation rows.
#pragma once

#include "search/resources.h"
#include "search/run_job.h"

namespace coppice {

// Collective. Sets the outcome's final fit, and adds to its counts.
void run_final_fit(const JobContext& context, const BinnedTable& table, const Params& params,
                   const ProgressSink& sink, Log& log, Outcome& outcome);

}  // namespace coppice
