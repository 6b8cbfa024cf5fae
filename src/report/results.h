// Which files a job writes, and the writing of them all.
#pragma once

#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "config/job.h"
#include "report/output_folder.h"
#include "report/run_facts.h"
#include "search/outcome.h"

namespace coppice {

inline constexpr std::string_view model_file_name = "model.h5";

// For OutputFolder. The summary is last.
std::vector<std::string> result_names(const Job& job);

// Collective. Stages the files and publishes them; `folder` is null on all but rank 0. Fills in the ranks and
// seconds of `facts`, which the summary reports.
void write_results(Comm& comm, OutputFolder* folder, const Job& job, const Outcome& outcome,
                   const Device& device, const Stopwatch& since_start, RunFacts& facts);

}  // namespace coppice
