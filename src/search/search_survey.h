// Looks at every search of a job before any is trained, so that one that cannot be run is refused at the
// start.
#pragma once

#include "search/fit_keys.h"
#include "search/outcome.h"
#include "search/resources.h"

namespace coppice {

struct SearchSurvey {
  Identity identity;
  std::vector<FitKeys> keys;  // by search
};

// Collective over each team, and all teams find the same. Lists the searches in `outcome`. Throws InputError.
SearchSurvey survey_searches(const JobContext& team, BinnedTable& table, std::span<const FitGroup> groups,
                             Log& log, JobOutcome& outcome);

// "in the search 'name', " or, for a job's only search, nothing.
std::string in_search(const std::string& name);

// Those that are not about another search.
std::vector<std::string> warnings_for(const std::string& name, std::span<const std::string> warnings);

}  // namespace coppice
