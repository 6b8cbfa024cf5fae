// Seeded rows and trees for comparing devices.
#pragma once

#include "device/trial.h"

namespace coppice {

struct TableShape {
  int32_t rows = 300;
  int32_t features = 7;
  int most_bins = 40;
  bool equal_bins =
      false;  // else they vary, and some features are constant, all missing, or copies of others
  bool sparse = false;
  double stored_fraction = 0.3;  // of a sparse table's values
  uint64_t seed = 1;
};

Trial boosting_trial(const TableShape& shape, ObjectiveId objective, bool narrow, int trees = 3);

// `classes` is zero for Criterion::variance.
Trial forest_trial(const TableShape& shape, Criterion criterion, int classes, int trees = 3);

}  // namespace coppice
