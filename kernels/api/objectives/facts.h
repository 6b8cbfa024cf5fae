// What the file of an objective says beside its arithmetic.
#pragma once

#include "kernels/api/arithmetic.h"

namespace coppice {

// The labels that an objective takes, if they are not classes.
struct LabelRange {
  const char* text = "numbers";
  float low = -0x1.fffffep127F;
  float high = 0x1.fffffep127F;
  bool are_whole = false;
};

inline constexpr LabelRange labels_from_zero{"numbers >= 0", 0};
inline constexpr LabelRange labels_above_zero{"numbers > 0", 0x1p-126F};

enum class Fitted : uint8_t {
  by_newton_steps,
  by_quantiles,  // the gradients choose the splits, and each leaf then takes a quantile of its residuals
  by_pairs,      // the gradients come from pairs of rows within a query
};

enum class Intercept : uint8_t { of_mean_label, by_search, zero };

// The names are those of the job file.
struct ObjectiveFacts {
  const char* name;
  const char* aliases = "";  // with blanks between them
  const char* task = "regression";
  const char* eval_metric = "rmse";  // the defaults
  const char* scorer = "r2";
  const char* shape = "";  // the parameter that gives its LossShape
  LabelRange labels = {};
  Fitted fitted = Fitted::by_newton_steps;
  Intercept intercept = Intercept::of_mean_label;
  const char* exported_name = name;
  const char* exported_section = "reg_loss_param";  // where XGBoost looks for its parameters
};

// The parameters of a loss, as its gradient wants them.
struct LossShape {
  float value = 0;
  int32_t kind = 0;
  float exp_of_value = 1;
};

struct Gradient {
  float g;
  float h;
};

// What an intercept is fitted to.
struct LabelSummary {
  double mean = 0;             // weighted; for one output of several, the share of its class
  bool is_reweighted = false;  // by scale_pos_weight
};

}  // namespace coppice
