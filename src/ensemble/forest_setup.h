// What a forest settles before its first tree, by scikit-learn's rules.
#pragma once

#include "ensemble/finish_tree.h"
#include "ensemble/fits.h"
#include "ensemble/rescaled_tree.h"

namespace coppice {

struct ForestSetup {
  std::vector<float> weights;  // with class weights applied, and zero outside the fit
  uint64_t random_state = 0;
  ForestRule draws;                 // without a key
  GrowthRule growth;                // without a key or a variant's limits
  bool balances_each_tree = false;  // class_weight: balanced_subsample
  int64_t rows = 0;                 // in the fit, over all ranks
  std::vector<TreeLimits> limits;   // of each variant
  LeafRule leaves;
  std::optional<ScaleBits> rescaled;  // if the rows have outliers
  // Where a few rows would take all draws, these multiply the draws instead, and `weights` are 0 or 1.
  std::vector<float> weights_after_draws;

  uint64_t tree_key(int tree) const { return derive_key(derive_key(random_state, Purpose::tree), tree); }
  ForestRule draws_of(int tree) const;
  // For a rescaled tree, from `weights` or those of `balance_draws`.
  UnroundedRows unrounded_rows(const TrainingRows& table, const ForestRule& rule,
                               std::span<const float> tree_weights) const;
};

// Collective.
ForestSetup set_up_forest(Comm& comm, const TrainingRows& rows, const FitRequest& request);

// Collective. For `balances_each_tree`: makes the tree's draws here, as weights under which its classes weigh
// the same, and sets the tree's rules to take them as they are.
std::vector<float> balance_draws(Comm& comm, const TrainingRows& rows, const ForestSetup& setup,
                                 ForestRule& draws, GrowthRule& growth);

// Throws InputError if max_features is more than there are.
FeatureRule forest_features(const TrainingRows& rows, const Params& params);

int most_forest_lanes(const TrainingRows& rows);

// Throws InputError if class_weight names a class that the labels lack.
std::vector<double> listed_class_weights(const Schema& schema, const ClassWeight& weights);

// Collective. Boosting takes it too.
void apply_class_weight(Comm& comm, const TrainingRows& rows, const ClassWeight& choice,
                        std::vector<float>& weights);

}  // namespace coppice
