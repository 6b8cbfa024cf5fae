// What the result files and the report show of a final model, beside its scores.
#pragma once

#include "output/insight/explanation.h"
#include "output/insight/test_views.h"

namespace coppice {

struct Insights {
  TestViews test_views;
  Explanation explanation;  // on the team's first rank
};

}  // namespace coppice
