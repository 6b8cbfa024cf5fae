// A random forest: independent trees, each from the rows of all ranks, grown many at a time.
#pragma once

#include "ensemble/fits.h"

namespace coppice {

// Collective. The forest takes the back end's first slots.
std::unique_ptr<Fits> start_forest(Workspace& workspace, const TrainingRows& rows, FitRequest request);

}  // namespace coppice
