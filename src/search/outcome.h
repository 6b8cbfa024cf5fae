// What a job found. Rank 0 alone has all of it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "checkpoint/stop.h"
#include "model/model.h"
#include "score/scores.h"
#include "search/folds.h"
#include "search/search_results.h"

namespace coppice {

using NamedScores = std::vector<std::pair<Scorer, double>>;

struct History {
  std::vector<std::string_view> metrics;        // their names
  std::vector<std::vector<double>> train;       // [round][metric]
  std::vector<std::vector<double>> validation;  // the same, or empty
};

struct FinalScores {
  NamedScores test;  // empty without such rows
  NamedScores validation;
  std::optional<ClassificationReport> report;  // on the test rows
  std::optional<double> oob_score;
  std::optional<int> best_iteration;  // with early stopping; from 0
};

// A candidate that takes less work than the winner, and scores within one standard error of it.
struct Bargain {
  int64_t candidate = 0;
  double relative_cost = 0;
};

// What always predicting the commonest class of the training rows scores on the folds.
struct Baseline {
  int commonest_class = 0;
  double accuracy = 0;
};

enum class Status : uint8_t { done, stopped, failed };

inline std::string_view name_of(Status status) {
  if (status == Status::done) return "done";
  return status == Status::stopped ? "stopped" : "failed";
}

// Of one label, and one value of data.for_each.
struct Outcome {
  std::string name;  // empty without a label list or data.for_each
  Schema schema;     // without its features, which all searches share
  RowCounts rows;
  int folds = 0;
  Status status = Status::stopped;
  std::string failure;
  int64_t trees_grown = 0;
  std::optional<SearchResults> search;
  std::optional<Baseline> baseline;         // if accuracy picks the winner
  std::vector<Bargain> bargains;            // the cheapest first
  std::optional<FinalScores> final_scores;  // none without a final fit
  std::optional<std::string> model_digest;

  std::optional<int64_t> winner() const { return search ? search->best() : std::nullopt; }  // so far
};

// What one rank read of data.train.
struct ReadingShare {
  int64_t rows = 0;
  int64_t files = 0;
  std::vector<std::string> names;  // of those; if there are many, the first and the last
};

struct PhaseSeconds {
  double sql = 0;
  double read = 0;
  double bin = 0;
  double search = 0;
  double refit = 0;  // with the fits for out-of-fold predictions
};

struct JobOutcome {
  std::vector<Outcome> searches;     // empty until the rows are read
  StopCause stop = StopCause::none;  // if it ended early; known on all ranks
  int64_t features = 0;
  int team_ranks = 0;
  int64_t local_rows = 0;              // of data.train
  std::vector<ReadingShare> readings;  // by rank
  Traffic team_traffic;                // beside that of all ranks, if there are several teams
  int64_t estimated_host_bytes = 0;    // of a rank
  int64_t estimated_gpu_bytes = 0;
  int64_t histogram_pool_bytes = 0;
  double checkpoint_seconds = 0;  // part of the phases
  PhaseSeconds seconds;

  int64_t trees_grown() const {
    int64_t trees = 0;
    for (const Outcome& outcome : searches) trees += outcome.trees_grown;
    return trees;
  }

  // A job that stopped has more to do, even if one of its searches has failed.
  Status status() const {
    Status worst = Status::done;
    for (const Outcome& outcome : searches) {
      if (outcome.status == Status::stopped) return Status::stopped;
      if (outcome.status == Status::failed) worst = Status::failed;
    }
    return worst;
  }
};

}  // namespace coppice
