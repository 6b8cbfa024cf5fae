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

// Whether it measures only how well the results order the rows, for which it needs rows of two classes.
inline bool is_ranking(Scorer scorer) {
  return scorer == Scorer::roc_auc || scorer == Scorer::roc_auc_ovr || scorer == Scorer::average_precision;
}
inline bool is_ranking(EvalMetric metric) { return metric == EvalMetric::auc || metric == EvalMetric::aucpr; }

inline bool is_sum_over_rows(EvalMetric metric) {
  return !is_ranking(metric) && kind_of(metric) != EvalMetric::ndcg;
}
inline bool is_higher_better(EvalMetric metric) { return !is_sum_over_rows(metric); }

// Those of order_scores.h.
inline bool is_of_order(Scorer scorer) { return kind_of(scorer) >= Scorer::ndcg; }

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
