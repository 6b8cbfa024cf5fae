// Small tables of margins, and every score by its textbook definition, slowly.
#pragma once

#include <vector>

#include "metrics/scores.h"

namespace coppice {

inline const Params loss_params{.tweedie_variance_power = 1.3, .huber_slope = 2, .quantile_alpha = {0.8}};

struct Table {
  Link link;
  std::vector<float> margins;  // [output][row]
  std::vector<float> labels;
  std::vector<float> weights;
  RowMask selected = RowMask(labels.size(), 1);

  ScoredRows view() const { return {link, margins, labels, weights, selected, &loss_params, &loss_params}; }

  // This rank's rows, scattered over the table. Of three or more ranks, rank 1 has none.
  Table share(const Comm& comm) const;
};

double reference_score(const Table& table, Scorer scorer);
double reference_metric(const Table& table, EvalMetric metric);

}  // namespace coppice
