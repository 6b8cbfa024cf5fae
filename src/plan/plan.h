// What a job would do and take, found without training.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fit/footprint.h"
#include "output/console/column_table.h"

namespace coppice {

struct PlannedReader {
  int64_t rows = 0;
  std::vector<std::string> files;
};

struct FitCount {
  int64_t fits = 0;
  int64_t trees = 0;
};

struct JobPlan {
  Task task = Task::regression;
  int64_t classes = 0;
  int64_t rows = 0;  // of data.train
  int64_t validation_rows = 0;
  int64_t test_rows = 0;
  bool rows_are_estimated = false;  // from the SQL step's first file
  int64_t features = 0;
  bool sparse = false;
  int64_t statistics = 0;  // the most features that category_statistics adds
  int64_t statistic_keys = 0;
  std::vector<DescribedColumn> columns;
  std::vector<PlannedReader> readers;  // by rank; empty where that cannot be told from here

  int64_t searches = 1;
  int64_t candidates = 1;
  int folds = 0;
  FitCount work;  // of all searches

  int ranks = 1;
  int team_ranks = 1;
  Hardware hardware;
  Footprint footprint;
  std::optional<int> fewest_ranks;
  std::string shortage;  // empty if it fits
  int recommended_team = 1;
  std::string team_reason;
};

// Collective. Throws InputError on all ranks.
JobPlan make_plan(const Reading& reading, const JobInputs& inputs, const Job& job, const Hardware& hardware,
                  int ranks);

std::string plan_text(const Job& job, const JobPlan& plan);
std::string plan_json(const JobPlan& plan, const std::vector<std::string>& warnings);

}  // namespace coppice
