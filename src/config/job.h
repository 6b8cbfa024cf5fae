// A job file, read and checked.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "base/task.h"
#include "config/params.h"

namespace coppice {

enum class FileFormat : std::uint8_t { hdf5, parquet, csv, libsvm, arrow };
enum class TableFormat : std::uint8_t { csv, h5, parquet };  // of output; the names are the files' extensions
inline constexpr std::array<std::string_view, 3> table_format_names = {"csv", "h5", "parquet"};

struct ColumnType {
  enum class Kind : std::uint8_t { number, integer, text, date };
  std::string columns;  // a name or a pattern
  Kind kind = Kind::number;
  std::string date_format;  // such as %m/%d/%Y

  bool operator==(const ColumnType&) const = default;
};

// What is not set is detected.
struct CsvSpec {
  std::optional<char> separator;  // a space stands for any run of spaces
  std::optional<char> decimal;
  std::optional<bool> header;
  std::optional<std::int64_t> skip_rows;
  std::optional<std::string> encoding;
  std::optional<std::vector<std::string>> missing;
  std::vector<std::string> columns;
  std::vector<ColumnType> types;  // a name wins over a pattern, and else the first that matches

  bool operator==(const CsvSpec&) const = default;
};

struct DataSpec {
  std::vector<std::string> train;  // files, folders or globs, with ${NAME} not yet expanded
  std::vector<std::string> test;
  std::vector<std::string> validation;
  std::string label;                    // of a list, the first
  std::vector<std::string> label_list;  // empty unless data.label is a list
  std::optional<std::string> for_each;
  std::vector<std::string> features;  // names or patterns
  std::vector<std::string> drop;
  std::optional<std::string> weight;
  std::optional<std::string> group;
  std::optional<std::string> time;
  std::optional<std::string> offset;
  std::optional<std::string> exposure;
  std::optional<std::string> event;
  std::vector<std::string> keep;
  std::vector<std::string> categorical;  // names or patterns
  std::optional<double> test_size;
  std::optional<std::string> positive_label;  // as written
  std::vector<double> missing;
  bool missing_in_label = true;
  bool unpack_bits = false;
  std::optional<bool> transpose;
  CsvSpec csv;
  std::optional<FileFormat> format;
  std::optional<std::int64_t> max_files;
  std::optional<std::int64_t> expect_files;
  std::optional<std::string> sql_per_file;

  std::vector<std::string> labels() const { return label_list.empty() ? std::vector{label} : label_list; }
  std::vector<double> missing_labels() const { return missing_in_label ? missing : std::vector<double>(); }
  // Beside the labels and `keep`.
  auto role_columns() const { return std::array{weight, group, time, for_each, offset, exposure, event}; }
  bool has_many_searches() const { return !label_list.empty() || for_each; }

  bool operator==(const DataSpec&) const = default;
};

// Its numbers enter the keys of checkpoints, so a new kind goes last.
enum class FoldKind : std::uint8_t {
  by_task,
  stratified,
  kfold,
  group,
  stratified_group,
  time,
  column,
  validation,  // one split, scored on data.validation
};

struct CvSpec {
  int folds = 0;  // of each repeat; the kinds `column` and `validation` ignore it
  FoldKind kind = FoldKind::by_task;
  bool shuffle = false;  // it is on if there are repeats
  int repeats = 1;
  double gap = 0;
  std::optional<double> test_size;  // both in the unit of `gap`
  std::optional<double> max_train_size;
  std::optional<std::string> column;
  bool follows_rows = false;  // a small table gets repeats, and a large one a single split

  bool operator==(const CvSpec&) const = default;
};

enum class StrategyKind : std::uint8_t { grid, random, halving, automatic };
inline constexpr std::array<std::string_view, 4> strategy_names = {"grid", "random", "halving", "auto"};

enum class EnsembleKind : std::uint8_t { none, folds, greedy };
inline constexpr std::array<std::string_view, 3> ensemble_names = {"none", "folds", "greedy"};

enum class CalibrationKind : std::uint8_t { sigmoid, isotonic };
inline constexpr std::array<std::string_view, 2> calibration_names = {"sigmoid", "isotonic"};

struct SearchSpec {
  StrategyKind strategy = StrategyKind::grid;
  std::int64_t n_iter = 0;  // zero: the time alone ends the trials
  std::optional<double> time_budget;
  EnsembleKind ensemble = EnsembleKind::none;
  double factor = 0;
  CvSpec cv;
  std::vector<Scorer> scoring;   // empty: the task's default
  bool scoring_is_list = false;  // then result columns carry the scorers' names
  bool return_train_score = false;
  bool oof_predictions = false;
  bool refit = true;

  bool operator==(const SearchSpec&) const = default;
};

enum class DeviceChoice : std::uint8_t { automatic, cpu, cuda };

struct TeamSize {
  enum class Kind : std::uint8_t { all, smallest, given };
  Kind kind = Kind::all;
  int ranks = 0;  // if given

  bool operator==(const TeamSize&) const = default;
};

struct RunSpec {
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<int> threads;
  bool share_work = true;
  std::optional<std::int64_t> memory_limit_bytes;  // per rank
  std::optional<std::int64_t> gpu_memory_limit_bytes;
  TeamSize ranks_per_fit;
  std::optional<double> time_limit_seconds;
  double checkpoint_seconds = 0;
  double collective_timeout_seconds = 0;
  std::optional<std::string> scratch;
  std::optional<TableFormat> predictions;  // none: no files of predictions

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

struct GridEdge {
  GridValue value;
  bool is_largest = false;
};

struct Candidate {
  Params params;
  std::vector<GridValue> grid_values;  // sorted by name
};

// They are made on demand, because there may be a million.
struct Candidates {
  std::int64_t count = 0;
  std::function<Candidate(std::int64_t index)> at;
};

// What the job says of the task before the labels are seen.
struct TaskHint {
  std::optional<Task> task;  // from model.task, an objective, or a criterion or scorer for regression
  bool needs_classes = false;
  bool needs_positive_label = false;    // scale_pos_weight or a scorer depends on which class is positive
  std::string source;                   // the key that said so, for messages
  std::vector<ObjectiveId> objectives;  // that the candidates have, if the job names any
  std::vector<double> quantiles;        // as in Schema
  bool counts_features = false;         // a constraint may mean features by their positions
  StatisticsLevel statistics = StatisticsLevel::none;  // the most that a candidate may have
};

// A setting that does not fit every task.
struct TaskDemand {
  TaskSet tasks;
  std::string place;
  std::string setting;
  std::string advice;  // may be empty
};

class Grid;
struct Model;

struct Job {
  DataSpec data;
  ModelType type = ModelType::boosting;
  TaskHint task_hint;
  double threshold = 0;                    // with the next, what the folds are scored by
  std::optional<Scorer> threshold_scorer;  // that the final threshold maximises
  std::optional<CalibrationKind> calibration;
  std::optional<std::string> init_from;
  std::shared_ptr<const Model> start;  // that model, which the engine's caller loads
  std::optional<SearchSpec> search;    // none: one fit
  RunSpec run;
  std::uint64_t seed = 0;
  std::string output;

  std::string scratch() const { return run.scratch.value_or(output + "/scratch"); }
  FoldKind fold_kind(Task task) const;  // never by_task

  const Params& stated_params() const;          // model.params, without the grid
  const Objective& objective(Task task) const;  // of the first candidates that name one
  Scorer default_scorer(Task task) const;
  bool is_auto() const { return search && search->strategy == StrategyKind::automatic; }
  EnsembleKind ensemble() const { return search && search->refit ? search->ensemble : EnsembleKind::none; }

  std::vector<std::string> grid_names() const;  // of every sub-grid, sorted

  // For each numeric parameter with three or more values, or a range, at whose end this candidate lies while
  // the parameter could go further.
  std::vector<GridEdge> edges_at(const Candidate& candidate) const;

  std::shared_ptr<const Grid> grid;
  std::vector<TaskDemand> task_demands;
};

// Throws InputError. `path` names the text in messages and gives the default output folder. Each override
// is KEY=VALUE, with a dotted key and a YAML value.
Job parse_job(const std::string& text, const std::string& path, const std::vector<std::string>& overrides,
              Log& log);

// Every combination of the grid, in ParameterGrid's order; at least one.
Candidates grid_candidates(const Job& job);

// For `auto`: the job that ends after so many trials, whatever the clock says. Any other stays as it is.
Job cut_after(Job job, std::int64_t trials);

// The entry of data.csv.types for this column, or null.
const ColumnType* declared_type(const CsvSpec& csv, const std::string& name);

// For commands that are given data and no job: `base` with the overrides, which must be keys of `data`.
// Throws InputError.
DataSpec parse_data_overrides(DataSpec base, const std::vector<std::string>& overrides);

// A YAML value, on one line, that reads as exactly this text.
std::string yaml_quoted(std::string_view text);

// Reads the file, within the size limit. Throws InputError.
std::string read_job_file(const std::string& path);

// Throws InputError if a scorer, metric, objective, criterion, fold kind or parameter does not fit the task.
void check_job_fits_task(const Job& job, Task task);

// The job with every default filled in. Running it gives the same result. Without a task, as for labels of
// several kinds, the defaults that depend on it stay open.
std::string to_yaml(const Job& job, std::optional<Task> task);

}  // namespace coppice
