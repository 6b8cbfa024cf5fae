// XGBoost's metrics from sums of losses. A device may make those, so that its margins stay there.
#pragma once

#include "comm/exact_sums.h"
#include "kernels/api/row_loss.h"
#include "metrics/scores.h"

namespace coppice {

// Collective. `sums` has one place for each metric, and a last for the weights. The values of ranking metrics
// mean nothing.
std::vector<double> metrics_from_sums(Comm& comm, std::span<ExactSum> sums,
                                      std::span<const EvalMetric> metrics);

// Collective. The same bits as `evaluate` gives for the slot's margins. No metric may be a ranking one.
std::vector<double> evaluate_in_place(Comm& comm, LossSummer& summer, FitSlot slot, LossRows rows,
                                      std::span<const EvalMetric> metrics);
bool can_evaluate_in_place(const Link& link, std::span<const EvalMetric> metrics);

}  // namespace coppice
