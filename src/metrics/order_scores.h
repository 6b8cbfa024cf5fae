// Scores of the order that a model gives the rows: within queries, at the very top, and against survival
// times.
#pragma once

#include "metrics/scores.h"

namespace coppice {

// All are collective, and NaN if they are undefined or a margin is NaN. Rows with equal margins share their
// places evenly.

// The mean over the queries, each weighted by its rows' mean weight. A `top` of zero is all rows.
double mean_ndcg(Comm& comm, int threads, const ScoredRows& rows, int64_t top);

struct TopHits {
  double precision = 0;
  double recall = 0;
};
TopHits hits_among_top(Comm& comm, const ScoredRows& rows, Cutoff top);

// Harrell's: of the pairs in which one is known to have outlived the other, the share that is predicted so.
double concordance(Comm& comm, const ScoredRows& rows);

}  // namespace coppice
