// summary.json.
#pragma once

#include <span>
#include <string>

#include "config/job.h"
#include "output/files/run_facts.h"
#include "search/result.h"

namespace coppice {

// Valid JSON whatever the input: what is absent, NaN or infinite is null, and invalid UTF-8 becomes U+FFFD.
std::string summary_json(const Job& job, const JobResult& outcome, size_t search, const RunFacts& facts);

// The one above the subfolders of a job with several searches.
std::string overall_summary_json(const Job& job, const JobResult& outcome,
                                 std::span<const std::string> folders, const RunFacts& facts);

}  // namespace coppice
