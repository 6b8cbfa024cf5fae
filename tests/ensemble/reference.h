// A slow trainer that is plainly right: all rows in one place, one node at a time, and every candidate split
// summed afresh from the rows. It has no histograms, batches, subtraction, threads or ranks.
#pragma once

#include "problem.h"

namespace coppice::fixtures {

Model reference_model(const Problem& problem, ModelType type, const Params& params);

}  // namespace coppice::fixtures
