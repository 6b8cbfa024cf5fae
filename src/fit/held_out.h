// The held-out rows on which an ensemble is chosen. They fall into two halves, so that a choice that is made
// on one can be judged on the other.
#pragma once

#include "fit/batch.h"

namespace coppice {

// Of one fit. On a large table it has some of the rows, the same ones for every candidate.
struct HeldOutSample {
  std::vector<float> labels;
  std::vector<float> weights;    // empty: all one
  std::vector<int64_t> queries;  // for ranking
  std::vector<uint8_t> halves;
  std::vector<float> scores;  // [output][row], as Link::score_of has them

  void serialize(auto& archive) { archive(labels, weights, queries, halves, scores); }
};

// Then a fit's scores end with those of the halves, by choosing_scorer.
inline bool scores_halves(const Job& job) { return job.is_auto() || job.ensemble() == EnsembleKind::greedy; }

// Predicted classes move in too few steps to weigh models by.
inline Scorer choosing_scorer(const Job& job, Task task) {
  const Scorer first = scorers_of(job, task)[0];
  return scores_classes(first) ? Scorer::neg_log_loss : first;
}

RowMask half_of(const Job& job, const BinnedTable& table, RowMask rows, int half);

// Collective. The first rank gets it.
HeldOutSample gather_held_out(Comm& comm, const Job& job, const BinnedTable& table, const FitState& fit);

}  // namespace coppice
