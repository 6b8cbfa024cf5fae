// The scores that depend only on the order of the results.
#pragma once

#include "metrics/curve_areas.h"
#include "metrics/scores.h"

namespace coppice {

// Collective. The areas for the positive class, or for label 1 of a regression on 0 and 1. For a multiclass
// task, the plain mean over each class against the rest.
CurveAreas ranking_areas(Comm& comm, int threads, const ScoredRows& rows, Interpolation interpolation);

}  // namespace coppice
