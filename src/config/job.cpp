#include "config/job.h"

#include <fnmatch.h>
#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/document.h"
#include "config/grid.h"
#include "config/key_checks.h"
#include "config/key_table.h"
#include "config/objective_keys.h"
#include "config/task_demands.h"
#include "config/yaml_reader.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

Value read_document(const std::string& text, const std::string& path) {
  const std::string quoted_path = in_quotes(path);
  const Place start{std::make_shared<const std::string>(quoted_path.substr(1, quoted_path.size() - 2)), 1};
  Value document = read_yaml(text, start);
  if (document.is(Kind::null)) return {.kind = Kind::map, .place = start};  // overrides may fill it
  if (!document.is(Kind::map)) {
    document.place.refuse("this is not a job, which is a YAML map such as `data: {train: table.h5}`");
  }
  return document;
}

void read_key(const JobKey& key, const Value& document, const std::string& path, Job& job) {
  Value value = value_at(document, key.path);
  if (value.is(Kind::null) && key.path == "output") {
    value = text_scalar("runs/" + std::filesystem::path(path).stem().string(), value.place);
  } else if (value.is(Kind::null)) {
    value = plain_scalar(key.fallback, value.place);
  }
  key.binding.read({std::move(value), std::string(key.path)}, job);
}

void settle_search_defaults(const Value& document, Job& job) {
  const auto is_open = [&](const char* path) { return value_at(document, path).is(Kind::null); };
  SearchSpec& search = job.search.value();
  CvSpec& cv = search.cv;
  if (cv.repeats > 1) cv.shuffle = true;
  if (is_open("search.cv.folds")) cv.folds = 5;
  if (!job.is_auto()) {
    if (search.n_iter == 0) search.n_iter = 10;
    return;
  }
  if (search.n_iter == 0 && !search.time_budget) search.time_budget = 60;
  if (is_open("search.ensemble")) search.ensemble = EnsembleKind::greedy;
  const FoldKind kind = job.fold_kind(Task::regression);
  if (kind == FoldKind::time || kind == FoldKind::column || kind == FoldKind::validation) return;
  if (is_open("search.cv.shuffle")) cv.shuffle = true;
  cv.follows_rows = is_open("search.cv.folds") && cv.repeats == 1 && cv.shuffle;
}

}  // namespace

Job parse_job(const std::string& text, const std::string& path, const std::vector<std::string>& overrides,
              Log& log) {
  Value document = overridden_and_checked(read_document(text, path), overrides);
  spell_out_lightgbm_names(document, log);
  Job job;
  if (const Value* search = document.find("search"); search != nullptr && search->is(Kind::map)) {
    job.search.emplace();
  }
  // These need out-of-fold predictions.
  if (value_at(document, "model.threshold").is(Kind::map) ||
      !value_at(document, "model.calibration").is(Kind::null))
    job.search.emplace();
  for (const JobKey& key : job_keys()) {
    if (key.binding.read && (job.search || !key.path.starts_with("search.")))
      read_key(key, document, path, job);
  }
  if (job.data.train.empty()) {
    Field{value_at(document, "data.train"), "data.train"}.refuse(
        "is required; name the files to train on, as in `data: {train: table.h5}`");
  }
  if (job.search) settle_search_defaults(document, job);
  const bool is_random = job.is_auto() || (job.search && job.search->strategy == StrategyKind::random);
  job.grid = std::make_shared<const Grid>(job.type, job.seed, value_at(document, "model.params"),
                                          value_at(document, "search.grid"), is_random, log);
  check_keys_agree(job, document, log);
  derive_task(document, job);
  check_objective_keys(document, job);
  return job;
}

const ColumnType* declared_type(const CsvSpec& csv, const std::string& name) {
  auto found = std::ranges::find(csv.types, name, &ColumnType::columns);
  if (found == csv.types.end()) {
    found = std::ranges::find_if(csv.types, [&](const ColumnType& type) {
      return fnmatch(type.columns.c_str(), name.c_str(), 0) == 0;
    });
  }
  return found == csv.types.end() ? nullptr : &*found;
}

const Params& Job::stated_params() const { return grid->fixed(); }

const Objective& Job::objective(Task task) const {
  return task_hint.objectives.empty() ? objective_of(task) : objective_of(task_hint.objectives.front());
}

Scorer Job::default_scorer(Task task) const {
  const Scorer usual = coppice::default_scorer(objective(task));
  if (is_auto() && has_classes(task)) return Scorer::neg_log_loss;
  return is_auto() && usual == Scorer::r2 ? Scorer::neg_root_mean_squared_error : usual;
}

Job cut_after(Job job, std::int64_t trials) {
  if (!job.is_auto()) return job;
  job.search->n_iter = trials;
  job.search->time_budget.reset();
  return job;
}

FoldKind Job::fold_kind(Task task) const {
  if (search && search->cv.kind != FoldKind::by_task) return search->cv.kind;
  if (search && search->cv.column) return FoldKind::column;
  if (data.time) return FoldKind::time;
  if (!has_classes(task)) return data.group ? FoldKind::group : FoldKind::kfold;
  return data.group ? FoldKind::stratified_group : FoldKind::stratified;
}

DataSpec parse_data_overrides(DataSpec base, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) {
    if (assignment.starts_with("data.") || assignment.starts_with("data=")) continue;
    throw InputError(
        "--set {}: without a job file, only the keys of data can be set, as in data.missing=-999",
        in_quotes(assignment));
  }
  const Value document = overridden_and_checked({.kind = Kind::map}, overrides);
  Job job{.data = std::move(base)};
  for (const JobKey& key : job_keys()) {
    if (document.find(key.path) != nullptr) read_key(key, document, "", job);
  }
  return std::move(job.data);
}

}  // namespace coppice
