// What the file of an objective says beside its arithmetic.
#pragma once

#include "kernels/api/arithmetic.h"

namespace coppice {

// The names are those of the job file.
struct ObjectiveFacts {
  const char* name;  // XGBoost's, under which it is exported too
  const char* alias;
  const char* task;
  const char* eval_metric;    // the default
  const char* margin_unit;    // for the report
  float exported_base_score;  // that XGBoost turns into a margin of zero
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

inline constexpr double smallest_share = 1e-6;

}  // namespace coppice
