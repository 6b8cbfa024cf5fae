// What fits give: scores, predictions and the final model.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/measure.h"
#include "io/source/cells.h"
#include "metrics/scores.h"
#include "model/model.h"

namespace coppice {

// One candidate on one fold. The checkpoint's journal stores it, so its fields stay as they are.
struct FoldScores {
  std::vector<double> test;   // by scorer; empty if the fit failed
  std::vector<double> train;  // the same, with return_train_score
  int rounds = 0;             // of the model that was scored
  // Work that candidates share counts in full for each, up to the trees that it uses.
  double fit_seconds = 0;
  double score_seconds = 0;
  std::string failure;  // why the first scorer has no score

  void serialize(auto& archive) { archive(test, train, rounds, fit_seconds, score_seconds, failure); }
};

using NamedScores = std::vector<std::pair<Scorer, double>>;

struct History {
  std::vector<std::string> metrics;             // their names
  std::vector<std::vector<double>> train;       // [round][metric]
  std::vector<std::vector<double>> validation;  // the same, or empty
};

struct FinalScores {
  NamedScores test;  // empty without such rows
  NamedScores validation;
  std::optional<ClassificationReport> report;  // on the test rows
  std::optional<double> oob_score;
  std::optional<int> best_iteration;  // with early stopping; from 0
  double threshold = 0;
};

// This rank's part of a file of predictions.
struct PredictedRows {
  std::vector<int64_t> global_rows;  // ascending; with repeated folds, a row comes once for each of its folds
  std::vector<float> labels;
  std::vector<float> margins;  // [output][row]
  std::vector<int32_t> folds;  // of out-of-fold rows, else empty
  std::vector<Link> links;     // by fold, or the one of the final fit
  // The dataset's columns of data.keep, which may be too large to copy, and each row's place in them.
  std::span<const Cells> kept;
  std::vector<int32_t> local_rows;
  std::vector<Measure> kept_measures;  // beside `kept`, or empty
};

// Collective. Rank 0 gets the rows of all, without data.keep.
PredictedRows gather_rows(Comm& comm, const PredictedRows& own);

// How a binary model's score becomes a probability and a class.
struct Decision {
  double threshold = 0;
  std::shared_ptr<const Calibration> calibration;
  std::vector<std::array<double, 3>>
      curve;  // out of fold, if it was chosen there: threshold, precision, recall
};

struct FinalFit {
  Model model;
  History history;  // boosting
  FinalScores scores;
  PredictedRows test_rows;
  Decision decision;
};

}  // namespace coppice
