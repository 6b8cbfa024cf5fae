// The winner's fits: on all training rows for the model, and on each fold for out-of-fold predictions. Rank
// 0's team runs them, from the saved trees where there are any.
#pragma once

#include "fit/batch.h"
#include "fit/results.h"

namespace coppice {

// The final model beside this rank's rows, while those are at hand: for SHAP values, curves and the like.
struct FittedRows {
  Comm& team;
  int threads = 1;
  int64_t spare_bytes = 0;
  const Model& model;
  const TrainingRows& rows;
  std::span<const uint8_t> trained;
  std::optional<ScoredRows> test;
};

using RowInspector = std::function<void(const FittedRows&)>;

// Has neither a value nor a failure if the job must stop.
template <class T>
struct Attempt {
  std::optional<T> value;
  std::string failure;
};

// What the final model is made of.
struct Recipe {
  struct Member {
    int64_t candidate = 0;
    Params params;
    double weight = 1;
    std::vector<int32_t> folds;  // whose models it gives, or all_rows. Empty for the winner's refit

    void serialize(auto& archive) { archive(candidate, params, weight, folds); }
  };
  std::vector<Member> members;
  int64_t trials = 0;  // that the search has had

  bool is_ensemble() const { return !members.at(0).folds.empty(); }
  void serialize(auto& archive) { archive(members, trials); }
};

// Both are called on the team's first rank.
struct OrderSource {
  std::function<FitOrder(int64_t candidate, int fold)> of_fold;
  std::function<FitOrder(int rounds)> of_refit;  // on all training rows, without early stopping
};

struct FinalSteps {
  const Recipe& recipe;
  const OrderSource& order_for;
  Decision decision;
  RowInspector inspect;
  Log& log;
};

// All are collective over the team.
Attempt<FinalFit> run_final_fit(const Worker& worker, const FinalSteps& steps);
Attempt<PredictedRows> predict_out_of_fold(const Worker& worker, const Recipe& recipe,
                                           const OrderSource& order_for);
Attempt<std::vector<Model>> fold_models(const Worker& worker, int64_t candidate,
                                        const OrderSource& order_for);

}  // namespace coppice
