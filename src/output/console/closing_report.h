// What a run ends with on the console: the top candidates and the scores, or a table of the searches, and
// where the time went.
#pragma once

#include <string>

#include "config/job.h"
#include "output/files/run_facts.h"
#include "search/result.h"

namespace coppice {

std::string closing_report(const Job& job, const JobResult& outcome, const RunFacts& facts);

// At most so many of the candidates that have a rank.
std::vector<int64_t> best_first(const std::vector<int64_t>& ranks, int64_t most);

const std::string& shown_text(const GridValue& value);  // null is None

}  // namespace coppice
