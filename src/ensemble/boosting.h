// Gradient boosting: each round, one tree per output of each fit, all grown together.
#pragma once

#include "ensemble/fits.h"

namespace coppice {

// Collective. The fits take the back end's first slots.
std::unique_ptr<Fits> start_boosting(Workspace& workspace, const TrainingRows& rows,
                                     std::vector<FitRequest> requests);

}  // namespace coppice
