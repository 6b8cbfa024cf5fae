// What a job found. It is the same on every rank, but for times and the rank's own test rows.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/model.h"
#include "score/scores.h"
#include "search/folds.h"

namespace coppice {

struct Spread {
  double mean = 0;
  double deviation = 0;  // divides by the count
};

Spread spread_of(std::span<const double> values);

struct CandidateScores {
  std::vector<double> test;   // [scorer][fold]
  std::vector<double> train;  // the same, or empty
  // [fold]. Work that candidates share counts in full for each, up to the trees that it uses.
  std::vector<double> fit_seconds;
  std::vector<double> score_seconds;
};

struct SearchResults {
  std::vector<Scorer> scorers;  // the first picks the winner
  int folds = 0;
  std::vector<CandidateScores> candidates;
  int64_t best_index = 0;

  std::span<const double> test_scores(int64_t candidate, size_t scorer) const;  // by fold
  std::span<const double> train_scores(int64_t candidate, size_t scorer) const;
  std::vector<int64_t> ranks(size_t scorer) const;  // from 1; ties share the lowest, and NaN is last
};

using NamedScores = std::vector<std::pair<Scorer, double>>;

struct History {
  std::vector<EvalMetric> metrics;
  std::vector<std::vector<double>> train;       // [round][metric]
  std::vector<std::vector<double>> validation;  // the same, or empty
};

// This rank's test rows, by ascending global row.
struct TestRows {
  std::vector<int64_t> global_rows;
  std::vector<float> labels;
  std::vector<float> margins;  // [output][row]
};

struct FinalFit {
  Model model;
  History history;          // boosting
  NamedScores test_scores;  // empty without such rows
  NamedScores validation_scores;
  std::optional<ClassificationReport> report;  // on the test rows
  std::optional<double> oob_score;
  TestRows test_rows;
};

struct PhaseSeconds {
  double read = 0;
  double bin = 0;
  double search = 0;
  double refit = 0;
};

struct Outcome {
  Schema schema;
  RowCounts rows;
  int64_t local_rows = 0;  // of data.train
  int64_t trees_grown = 0;
  int64_t histogram_pool_bytes = 0;
  std::optional<SearchResults> search;
  std::optional<FinalFit> final_fit;  // none with refit: false
  PhaseSeconds seconds;
};

}  // namespace coppice
