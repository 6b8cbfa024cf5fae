// A search's part of the data from which report.html draws itself.
#pragma once

#include <nlohmann/json.hpp>

#include "search/final_fit.h"

namespace coppice {

// The learning curve, the test rows and the features. Without a fit they are empty.
nlohmann::json final_fit_data(const FinalFit& fit);

// With at most so many of its candidates, the best first.
nlohmann::json search_data(const Job& job, const Outcome& outcome, int64_t most_candidates);

}  // namespace coppice
