// The picture of the test rows that the users of an objective look at.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "metrics/scores.h"

namespace coppice {

struct LineChart {
  std::string title;
  std::string across;
  std::string up;
  std::vector<std::pair<std::string, std::vector<std::array<double, 2>>>> lines;  // names and points
};

// Collective. None for classes, squared error and forests.
std::optional<LineChart> chart_for_objective(Comm& comm, int threads, const ScoredRows& rows);

}  // namespace coppice
