// Looks at every search of a job before any is trained, so that one that cannot be run is refused at the
// start.
#pragma once

#include "fit/resources.h"
#include "scheduler/fit_keys.h"
#include "search/result.h"

namespace coppice {

struct SearchSurvey {
  Identity identity;
  std::vector<SearchResult> searches;  // without scores
  std::vector<FitKeys> keys;           // beside them
};

// Collective over each team, and all teams find the same. Throws InputError.
SearchSurvey survey_searches(const JobContext& team, BinnedTable& table, std::span<const FitGroup> groups,
                             Log& log);

}  // namespace coppice
