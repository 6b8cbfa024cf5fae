// Rank 0's decisions: which fits are still needed, which candidates go on, and which win.
#pragma once

#include "search/crew.h"

namespace coppice {

// Takes the job to its end, or to a stop, and disbands the crew.
void direct_job(const Job& job, std::span<const FitGroup> groups, Crew& crew, Ledger& ledger,
                const JobHooks& hooks, Log& log, JobOutcome& outcome);

}  // namespace coppice
