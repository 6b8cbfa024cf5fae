// From the final model and its margins to all that is reported of it.
#pragma once

#include "fit/final_fit.h"

namespace coppice {

// Collective. Adds the round's metrics.
void extend_history(const Worker& worker, const RoundState& fit, History& history);

// Gives a model the trees that it went on from, and its job.
Model with_its_origin(Model model, const Job& job);

// Collective. Scores the validation and test rows, and shows the rows to `inspect`.
FinalFit describe_final_fit(const Worker& worker, const FitState& fit, Model model, const FinalSteps& steps);

}  // namespace coppice
