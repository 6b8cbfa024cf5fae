// The winner's fits: on all training rows for the model, and on each fold for out-of-fold predictions. Rank
// 0's team runs them, from the saved trees where there are any.
#pragma once

#include "insight/explanation.h"
#include "insight/test_views.h"
#include "search/batch.h"
#include "search/outcome.h"
#include "search/predicted_rows.h"

namespace coppice {

struct FinalFit {
  Model model;
  History history;  // boosting
  FinalScores scores;
  PredictedRows test_rows;
  TestViews test_views;
  Explanation explanation;  // on the team's first rank
  double view_seconds = 0;
  double explain_seconds = 0;
};

// Has neither a value nor a failure if the job must stop.
template <class T>
struct Attempt {
  std::optional<T> value;
  std::string failure;
};

// Both are called on the team's first rank.
struct OrderSource {
  std::function<FitOrder(int fold)> of_fold;
  std::function<FitOrder(int rounds)> of_refit;  // on all training rows, without early stopping
};

// Both are collective over the team.
Attempt<FinalFit> run_final_fit(const Worker& worker, const OrderSource& order_for, Log& log);
Attempt<PredictedRows> predict_out_of_fold(const Worker& worker, const OrderSource& order_for);

}  // namespace coppice
