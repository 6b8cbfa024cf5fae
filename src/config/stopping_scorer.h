// What early stopping follows where the job gives no eval_metric.
#pragma once

#include <optional>

#include "config/job.h"

namespace coppice {

// The scorer that picks the winner. None if the objective's loss is to be followed: the job names no scorer,
// or one that orders rounds as that loss does, or one of predicted classes or top rows, which moves in too
// few steps.
inline std::optional<Scorer> stopping_scorer(const Job& job) {
  if (!job.search || job.search->scoring.empty()) return std::nullopt;
  const Scorer scorer = job.search->scoring.front();
  switch (kind_of(scorer)) {
    case Scorer::neg_log_loss:
    case Scorer::r2:
    case Scorer::neg_mean_squared_error:
    case Scorer::neg_root_mean_squared_error:
    case Scorer::precision_at:
    case Scorer::recall_at:
      return std::nullopt;
    default:
      // A trial watches its own fold, where the best round of so jagged a score would be partly luck.
      if (basis_of(scorer) == Basis::curve && job.is_auto()) return std::nullopt;
      return scores_classes(scorer) ? std::nullopt : std::optional(scorer);
  }
}

}  // namespace coppice
