// What early stopping follows where the job gives no eval_metric.
#pragma once

#include <optional>

#include "config/job.h"

namespace coppice {

// The scorer that picks the winner. None if the objective's loss is to be followed: the job names no scorer,
// or one that orders rounds as that loss does, or one of predicted classes, which moves in too few steps.
inline std::optional<Scorer> stopping_scorer(const Job& job) {
  if (!job.search || job.search->scoring.empty()) return std::nullopt;
  const Scorer scorer = job.search->scoring.front();
  switch (kind_of(scorer)) {
    case Scorer::roc_auc:
    case Scorer::roc_auc_ovr:
    case Scorer::average_precision:
      // A trial watches its own fold, where the best round of so jagged a score would be partly luck.
      return job.is_auto() ? std::nullopt : std::optional(scorer);
    case Scorer::neg_brier_score:
    case Scorer::neg_mean_absolute_error:
    case Scorer::neg_mean_absolute_percentage_error:
    case Scorer::neg_mean_poisson_deviance:
    case Scorer::neg_mean_gamma_deviance:
    case Scorer::neg_mean_tweedie_deviance:
    case Scorer::neg_mean_pinball_loss:
    case Scorer::ndcg:
    case Scorer::concordance:
      return scorer;
    default:
      return std::nullopt;
  }
}

}  // namespace coppice
