// XGBoost has no calibration, so an export must do without one.
#pragma once

#include "model/model.h"

namespace coppice {

// A sigmoid on boosted trees goes into their leaves. Any other is left out if `may_drop` allows, and else
// it throws InputError, which ends with `how_to_drop`.
Model without_calibration(Model model, bool may_drop, std::string_view how_to_drop);

}  // namespace coppice
