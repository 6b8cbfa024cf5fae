// A job file, read and checked.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "base/task.h"
#include "config/params.h"

namespace coppice {

struct DataSpec {
  std::vector<std::string> train;  // files, folders or globs, with ${NAME} not yet expanded
  std::vector<std::string> test;
  std::vector<std::string> validation;
  std::string label;
  std::vector<std::string> features;  // names or patterns
  std::vector<std::string> drop;
  std::optional<std::string> weight;
  std::optional<double> test_size;
  std::optional<std::string> positive_label;  // as written
  std::vector<double> missing;

  bool operator==(const DataSpec&) const = default;
};

enum class FoldKind : std::uint8_t { by_task, stratified, kfold };

struct CvSpec {
  int folds = 0;
  FoldKind kind = FoldKind::by_task;
  bool shuffle = false;

  bool operator==(const CvSpec&) const = default;
};

struct SearchSpec {
  CvSpec cv;
  std::vector<Scorer> scoring;   // empty: the task's default
  bool scoring_is_list = false;  // then result columns carry the scorers' names
  bool return_train_score = false;
  bool refit = true;

  bool operator==(const SearchSpec&) const = default;
};

enum class DeviceChoice : std::uint8_t { automatic, cpu, cuda };

struct RunSpec {
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<int> threads;
  bool share_work = true;
  std::optional<std::int64_t> memory_limit_bytes;  // per rank

  bool operator==(const RunSpec&) const = default;
};

// One parameter of the grid, as results show it.
struct GridValue {
  std::string name;    // as the job spells it
  std::string text;    // for a param_<name> cell, as pandas would write it
  std::string python;  // for the params cell
  std::string json;

  bool operator==(const GridValue&) const = default;
};

struct Candidate {
  Params params;
  std::vector<GridValue> grid_values;  // sorted by name
};

// What the job says of the task before the labels are seen.
struct TaskHint {
  std::optional<Task> task;  // from model.task, an objective, or a criterion or scorer for regression
  bool needs_classes = false;
  bool needs_positive_label = false;  // scale_pos_weight or a scorer depends on which class is positive
  std::string source;                 // the key that said so, for messages
};

// A setting that does not fit every task.
struct TaskDemand {
  TaskSet tasks;
  std::string place;
  std::string setting;
  std::string advice;  // may be empty
};

class Grid;

struct Job {
  DataSpec data;
  ModelType type = ModelType::boosting;
  TaskHint task_hint;
  double threshold = 0;
  std::optional<SearchSpec> search;  // none: one fit
  RunSpec run;
  std::uint64_t seed = 0;
  std::string output;

  // In ParameterGrid order; at least one. They are made on demand, because there may be a million.
  std::int64_t candidate_count() const;
  Candidate candidate(std::int64_t index) const;
  std::vector<std::string> grid_names() const;  // of every sub-grid, sorted

  std::shared_ptr<const Grid> grid;
  std::vector<TaskDemand> task_demands;
};

// Throws InputError. `path` names the text in messages and gives the default output folder. Each override
// is KEY=VALUE, with a dotted key and a YAML value.
Job parse_job(const std::string& text, const std::string& path, const std::vector<std::string>& overrides,
              Log& log);

// For commands that are given data and no job: `base` with the overrides, which must be keys of `data`.
// Throws InputError.
DataSpec parse_data_overrides(DataSpec base, const std::vector<std::string>& overrides);

// A YAML value, on one line, that reads as exactly this text.
std::string yaml_quoted(std::string_view text);

// Reads the file, within the size limit. Throws InputError.
std::string read_job_file(const std::string& path);

// Throws InputError if a scorer, metric, objective, criterion, fold kind or parameter does not fit the task.
void check_job_fits_task(const Job& job, Task task);

// The job with every default filled in. Running it gives the same result.
std::string to_yaml(const Job& job, Task task);

}  // namespace coppice
