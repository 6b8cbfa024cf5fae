// cv_results.csv, history.csv, feature_importance.csv and searches.csv.
#pragma once

#include <filesystem>

#include "config/job.h"
#include "insight/explanation.h"
#include "search/outcome.h"

namespace coppice {

// GridSearchCV's cv_results_, with its columns in its order. Halving, early stopping and failures add columns
// after those.
void write_cv_results(const std::filesystem::path& path, const Job& job, const SearchResults& results);

void write_history(const std::filesystem::path& path, const History& history);

// In the order of the features.
void write_importance(const std::filesystem::path& path, const Schema& schema,
                      const Explanation& explanation);

// `folders` go by search.
void write_searches(const std::filesystem::path& path, const Job& job, const JobOutcome& outcome,
                    std::span<const std::string> folders);

// As Python prints the dictionary.
std::string params_text(const Candidate& candidate);

// Those that any search has a test score for.
std::vector<Scorer> test_scorers(const JobOutcome& outcome);
double test_score(const Outcome& outcome, Scorer scorer);  // NaN if it has none

}  // namespace coppice
