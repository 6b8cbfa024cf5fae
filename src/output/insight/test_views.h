// What the report draws of the test rows. All rows count, in integer sums, so no split of them changes a bit.
#pragma once

#include <array>
#include <vector>

#include "metrics/scores.h"
#include "output/insight/objective_charts.h"

namespace coppice {

// One class against the rest, at some hundreds of thresholds.
struct ClassCurve {
  int class_index = 0;
  std::vector<std::array<double, 4>> points;  // false positive rate, recall, precision, threshold
};

struct Confusion {
  std::vector<int> classes;     // the commonest; -1 stands for all others
  std::vector<double> weights;  // [actual][predicted]
};

struct DensityCell {
  double actual = 0;
  double predicted = 0;
  int64_t rows = 0;
};

struct TestViews {
  std::vector<ClassCurve> curves;  // of the positive class, or of the commonest few
  Confusion confusion;
  std::vector<DensityCell> density;  // regression
  std::optional<LineChart> chart;
};

// Collective.
TestViews view_test_rows(Comm& comm, int threads, const ScoredRows& rows);

}  // namespace coppice
