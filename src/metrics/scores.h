// Scores over the rows of all ranks. They are exact sums, so no split of the rows changes a bit.
#pragma once

#include <span>
#include <vector>

#include "comm/comm.h"
#include "comm/query_exchange.h"
#include "config/params.h"
#include "model/link.h"

namespace coppice {

using RowMask = std::vector<uint8_t>;  // 0 or 1 for each local row

struct ScoredRows {
  Link link;
  std::span<const float> margins;  // [output][local row]; only those of selected rows mean anything
  std::span<const float> labels;   // a survival time is negative if it is a lower bound
  std::span<const float> weights;  // empty: all one
  std::span<const uint8_t> selected;
  const Params* stated = nullptr;          // model.params, for the scorers that have a power or quantiles
  const Params* own = nullptr;             // of the fit, for its metrics
  const QueryExchange* queries = nullptr;  // for ranking
};

inline bool is_curve_area(Scorer scorer) { return basis_of(scorer) == Basis::curve; }
inline bool is_curve_area(EvalMetric metric) { return basis_of(metric) == Basis::curve; }
inline bool is_of_order(Scorer scorer) { return basis_of(scorer) == Basis::order; }
inline bool is_sum_over_rows(EvalMetric metric) { return basis_of(metric) == Basis::row_sums; }
inline bool is_higher_better(EvalMetric metric) { return !is_sum_over_rows(metric); }

// The scorers and metrics below must fit the link's task (see tasks_of). With Comm::alone(), any thread may
// call.

// Collective. One score per scorer, as scikit-learn defines it; NaN where it is undefined or a margin is NaN.
std::vector<double> score(Comm& comm, int threads, const ScoredRows& rows, std::span<const Scorer> scorers);

// Collective. The same for XGBoost's metrics, quickly enough to call on every round of boosting. A row's
// loss is float32, so they are good to about 1e-6.
std::vector<double> evaluate(Comm& comm, int threads, const ScoredRows& rows,
                             std::span<const EvalMetric> metrics);

struct ClassScores {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  double support = 0;  // weighted
};

struct ClassificationReport {
  std::vector<ClassScores> classes;
  double accuracy = 0;
  ClassScores macro_average;
  ClassScores weighted_average;
};

// Collective.
ClassificationReport classification_report(Comm& comm, int threads, const ScoredRows& rows);

}  // namespace coppice
