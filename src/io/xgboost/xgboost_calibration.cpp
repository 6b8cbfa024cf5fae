#include "io/xgboost/xgboost_calibration.h"

#include "base/error.h"

namespace coppice {

Model without_calibration(Model model, bool may_drop, std::string_view how_to_drop) {
  const std::shared_ptr<const Calibration> calibration = std::exchange(model.calibration, nullptr);
  if (!calibration) return model;
  const bool is_forest = model.type == ModelType::forest;
  if (may_drop) {
    // The threshold that predicts the same classes.
    double low = is_forest ? 0 : -100;
    double high = is_forest ? 1 : 100;
    for (int step = 0; step < 60; ++step)
      ((*calibration)((low + high) / 2) > model.threshold ? high : low) = (low + high) / 2;
    model.threshold = is_forest ? low : sigmoid(low);
    return model;
  }
  if (is_forest || !calibration->scores.empty() || model.schema.offset)
    throw InputError(
        "the model's calibration cannot go into its trees, so XGBoost would give other probabilities; {}",
        how_to_drop);
  for (Tree& tree : model.trees) {
    for (float& value : tree.values) value = static_cast<float>(calibration->slope * value);
  }
  model.intercept[0] = static_cast<float>(calibration->slope * model.intercept[0] + calibration->shift);
  return model;
}

}  // namespace coppice
