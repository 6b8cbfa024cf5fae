// Fits model.calibration and model.threshold to out-of-fold predictions.
#pragma once

#include "fit/binned_table.h"
#include "fit/results.h"

namespace coppice {

// Collective. It goes by integer sums over narrow bins of the score, so no split of the rows changes a bit.
Decision fit_decision(Comm& comm, const Job& job, const BinnedTable& table, const PredictedRows& rows);

}  // namespace coppice
