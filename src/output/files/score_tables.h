// cv_results.csv, history.csv, feature_importance.csv and searches.csv.
#pragma once

#include <filesystem>

#include "config/job.h"
#include "output/insight/explanation.h"
#include "search/result.h"

namespace coppice {

// GridSearchCV's cv_results_, with its columns in its order. Halving, early stopping and failures add columns
// after those.
void write_cv_results(const std::filesystem::path& path, const Job& job, const CvResults& results);

void write_history(const std::filesystem::path& path, const History& history);

// In the order of the features.
void write_importance(const std::filesystem::path& path, const Schema& schema,
                      const Explanation& explanation);

// `folders` go by search.
void write_searches(const std::filesystem::path& path, const JobResult& outcome,
                    std::span<const std::string> folders);

// As Python prints the dictionary.
std::string params_text(const Candidate& candidate);

// Those that any search has a test score for.
std::vector<Scorer> test_scorers(const JobResult& outcome);
double test_score(const SearchResult& outcome, Scorer scorer);  // NaN if it has none

}  // namespace coppice
