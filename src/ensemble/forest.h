// A random forest: independent trees, each from the rows of all ranks, grown many at a time.
#pragma once

#include "ensemble/fits.h"

namespace coppice {

// Collective. The forest takes the back end's first slots. With `per_thread`, which is for one rank, each
// thread grows whole trees on a workspace of its own.
std::unique_ptr<Fits> start_forest(Workspace& workspace,
                                   std::span<const std::unique_ptr<Workspace>> per_thread,
                                   const TrainingRows& rows, FitRequest request);

}  // namespace coppice
