// A search's part of the data from which report.html draws itself.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "output/insight/insights.h"
#include "search/result.h"

namespace coppice {

// The learning curve, the test rows and the features. Without a fit they are empty.
nlohmann::json final_fit_data(const FinalFit& fit, const Insights& insights);

// All but the candidates.
nlohmann::json search_data(const Job& job, const SearchResult& outcome);

// At most so many of them, the best first. They come one at a time, as a tree of thousands would be large.
void for_each_candidate(const Job& job, const CvResults& results, int64_t most,
                        const std::function<void(const nlohmann::json&)>& take);

}  // namespace coppice
