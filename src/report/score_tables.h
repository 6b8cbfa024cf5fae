// cv_results.csv and history.csv.
#pragma once

#include <filesystem>

#include "config/job.h"
#include "search/outcome.h"

namespace coppice {

// GridSearchCV's cv_results_, with its columns in its order.
void write_cv_results(const std::filesystem::path& path, const Job& job, const SearchResults& results);

void write_history(const std::filesystem::path& path, const History& history);

}  // namespace coppice
