// What a job found. Rank 0 alone has all of it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/stop_token.h"
#include "folds/folds.h"
#include "metrics/scores.h"
#include "model/model.h"
#include "search/cv_results.h"
#include "search/strategy.h"

namespace coppice {

// A candidate that takes less work than the winner, and scores within one standard error of it.
struct CheaperCandidate {
  int64_t candidate = 0;
  double relative_cost = 0;
};

// What always predicting the commonest class of the training rows scores on the folds.
struct Baseline {
  int commonest_class = 0;
  double accuracy = 0;
};

struct EnsembleMember {
  int64_t candidate = 0;
  double weight = 1;
  std::vector<int32_t> folds;  // as in Recipe
};

struct EnsembleResult {
  std::vector<EnsembleMember> members;
  double score = 0;  // where each half of the held-out rows judges the members that the other chose
  double score_where_chosen = 0;
};

enum class Status : uint8_t { done, stopped, failed };

inline std::string_view name_of(Status status) {
  if (status == Status::done) return "done";
  return status == Status::stopped ? "stopped" : "failed";
}

// Of one label, and one value of data.for_each.
struct SearchResult {
  std::string name;  // empty without a label list or data.for_each
  Schema schema;     // without its features, which all searches share
  RowCounts rows;
  int folds = 0;
  SearchedTable table;  // for `auto`
  Status status = Status::stopped;
  std::string failure;
  int64_t trees_grown = 0;
  std::optional<CvResults> cv;            // none for a job without a search
  std::optional<Baseline> baseline;       // if accuracy picks the winner
  std::vector<CheaperCandidate> cheaper;  // the cheapest first
  std::optional<EnsembleResult> ensemble;
  std::optional<FinalScores> final_scores;  // none without a final fit
  std::optional<FinalFit> final_fit;        // these two are left out if the observer has taken them
  std::optional<PredictedRows> out_of_fold;

  std::optional<int64_t> winner() const { return cv ? cv->best() : std::nullopt; }  // so far
  double best_score() const { return ensemble ? ensemble->score : cv.value().mean_score(winner().value()); }
};

// What one rank read of data.train.
struct ReadingShare {
  int64_t rows = 0;
  int64_t files = 0;
  std::vector<std::string> names;  // of those; if there are many, the first and the last

  void serialize(auto& archive) { archive(rows, files, names); }
};

struct LoadReport {
  int64_t features = 0;
  int team_ranks = 0;
  int64_t local_rows = 0;              // of data.train
  std::vector<ReadingShare> readings;  // by rank
  int64_t estimated_host_bytes = 0;    // of a rank
  int64_t estimated_gpu_bytes = 0;
  double sql_seconds = 0;
  double read_seconds = 0;
  double bin_seconds = 0;
};

struct TrainingReport {
  double search_seconds = 0;
  double refit_seconds = 0;       // with the fits for out-of-fold predictions
  double checkpoint_seconds = 0;  // part of those
  int64_t histogram_pool_bytes = 0;
  Traffic team_traffic;  // beside that of all ranks, if there are several teams
};

struct JobResult {
  std::vector<SearchResult> searches;  // on rank 0; one for each label and value of data.for_each
  StopCause stop = StopCause::none;    // if it ended early; known on all ranks
  LoadReport load;
  TrainingReport training;
  std::vector<std::string> warnings;

  int64_t trees_grown() const {
    int64_t trees = 0;
    for (const SearchResult& search : searches) trees += search.trees_grown;
    return trees;
  }

  // A job that stopped has more to do, even if one of its searches has failed.
  Status status() const {
    Status worst = Status::done;
    for (const SearchResult& search : searches) {
      if (search.status == Status::stopped) return Status::stopped;
      if (search.status == Status::failed) worst = Status::failed;
    }
    return worst;
  }
};

// "in the search 'name', " or, for a job's only search, nothing.
std::string in_search(const std::string& name);

// Those that are not about another search.
std::vector<std::string> warnings_for(const std::string& name, std::span<const std::string> warnings);

}  // namespace coppice
