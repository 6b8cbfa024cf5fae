#include "config/key_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "base/text.h"
#include "config/key_types.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

using namespace key_types;

// The part of a job, const or not, that has the type Part.
template <class Part>
auto& part_of(auto& job) {
  if constexpr (std::is_same_v<Part, DataSpec>) {
    return job.data;
  } else if constexpr (std::is_same_v<Part, CsvSpec>) {
    return job.data.csv;
  } else if constexpr (std::is_same_v<Part, TaskHint>) {
    return job.task_hint;
  } else if constexpr (std::is_same_v<Part, SearchSpec>) {
    return job.search.value();
  } else if constexpr (std::is_same_v<Part, CvSpec>) {
    return job.search.value().cv;
  } else if constexpr (std::is_same_v<Part, RunSpec>) {
    return job.run;
  } else {
    return job;
  }
}

template <class Part, class T>
KeyBinding kept_in(T Part::* member, const KeyType<T>& type) {
  return {
      type.accepts,
      [member, read = type.read](const Field& field, Job& job) { part_of<Part>(job).*member = read(field); },
      [member, write = type.write](const Job& job) { return write(part_of<Part>(job).*member); }, type.shape};
}

KeyBinding label() {
  const auto names = list_of(text("a column"));
  const auto read = [names](const Field& field, Job& job) {
    std::vector<std::string> labels = names.read(field);
    if (labels.empty()) field.refuse("is an empty list; name a column");
    job.data.label = labels.front();
    if (!field.value.is(Kind::list)) labels.clear();
    job.data.label_list = std::move(labels);
  };
  const auto write = [names](const Job& job) {
    return job.data.label_list.empty() ? text_scalar(job.data.label) : names.write(job.data.label_list);
  };
  return {names.accepts, read, write, names.shape};
}

KeyBinding scoring() {
  KeyType<Scorer> one = choice<Scorer>(scorer_names(), {"f1_micro", "precision_micro", "recall_micro"});
  one.read = [listed_one = one.read](const Field& field) {
    if (const std::optional<Scorer> found = find_scorer(field.text())) return *found;
    if (field.text().find('@') == std::string::npos) return listed_one(field);  // which refuses it
    field.expected(
        "ndcg, precision or recall with a count, as in ndcg@10; the last two also take a share, as in "
        "recall@1%");
  };
  one.write = [](Scorer scorer) { return text_scalar(name_of(scorer)); };
  one.shape =
      json_shape::either(one.shape, R"({"type": "string", "pattern": "^ndcg$|^(ndcg|precision|recall)@"})");
  const auto read = [one](const Field& field, Job& job) {
    if (field.is_null()) return;
    auto& search = part_of<SearchSpec>(job);
    search.scoring_is_list = field.value.is(Kind::list);
    for (const Field& item : field.items()) {
      const Scorer scorer = one.read(item);
      if (std::ranges::count(search.scoring, scorer) > 0) {
        item.refuse(fmt::format("lists {} twice; keep one", name_of(scorer)));
      }
      search.scoring.push_back(scorer);
    }
    if (search.scoring.empty()) field.refuse("is an empty list; name a scorer, or leave it out");
  };
  const auto write = [one](const Job& job) {
    const auto& search = part_of<SearchSpec>(job);
    const bool is_single = search.scoring.size() == 1 && !search.scoring_is_list;
    return is_single ? one.write(search.scoring.front()) : list_of(one).write(search.scoring);
  };
  return {"one or a list of " + listed(scorer_names(), "and"), read, write,
          json_shape::one_or_list(one.shape)};
}

// Null stays open in job.yaml, and is settled by settle_search_defaults.
template <class Part, class T>
KeyBinding by_strategy(T Part::* member, const KeyType<T>& type, bool (*stays_open)(const Job&)) {
  const KeyBinding plain = kept_in(member, type);
  return {plain.accepts,
          [plain](const Field& field, Job& job) {
            if (!field.is_null()) plain.read(field, job);
          },
          [=](const Job& job) { return stays_open(job) ? Value() : plain.write(job); }, plain.shape};
}

KeyBinding threshold() {
  const KeyType<double> share = number({0, 1});
  const auto read = [share](const Field& field, Job& job) {
    const bool is_map = field.value.is(Kind::map);
    job.threshold = is_map ? 0.5 : share.read(field);
    if (!is_map) return;
    const Value* name = field.value.find("maximize");
    if (name != nullptr && field.value.entries.size() == 1) job.threshold_scorer = find_scorer(name->text);
    if (!job.threshold_scorer || !scores_classes(*job.threshold_scorer))
      field.refuse("must be a number, or name a scorer of predicted classes, as in {maximize: f1}");
  };
  const auto write = [share](const Job& job) {
    if (!job.threshold_scorer) return share.write(job.threshold);
    return Value{.kind = Kind::map,
                 .entries = {{text_scalar("maximize"), text_scalar(name_of(*job.threshold_scorer))}}};
  };
  return {share.accepts + ", or {maximize: SCORER}", read, write,
          json_shape::either(share.shape, json_shape::map_of(json_shape::one_of(scorer_names())))};
}

std::vector<JobKey> make_key_table() {
  static constexpr std::array<std::string_view, 8> fold_kinds = {
      "auto", "stratified", "kfold", "group", "stratified_group", "time", "column", "validation"};

  static constexpr std::array<std::string_view, 5> formats = {"hdf5", "parquet", "csv", "libsvm", "arrow"};
  static constexpr std::array<std::string_view, 3> devices = {"auto", "cpu", "cuda"};
  const auto column = or_null(text("a column"));
  const auto columns = list_of(text("a column"));
  const auto patterns = list_of(text("a name or pattern"));
  const auto never = [](const Job&) { return false; };
  const auto file_count = or_null(whole<std::int64_t>({.low = 1}));
  const auto paths = list_of(text("a file, folder or glob"));
  // clang-format off
  return {
      {"data.train", kept_in(&DataSpec::train, paths), "null", "required",
       "HDF5, Parquet, Arrow, delimited text or LIBSVM to train on; `file.h5:/group` names a group."},
      {"data.label", label(), "y", "",
       "What to predict; a list is one search for each. Rows with no label are left out and counted."},
      {"data.for_each", kept_in(&DataSpec::for_each, column), "null", "",
       "One search for each of this column's values."},
      {"data.features", kept_in(&DataSpec::features, feature_names()), "null",
       "every column with no other role",
       "Columns or datasets, such as `ecfp_*`, taken in the order listed."},
      {"data.drop", kept_in(&DataSpec::drop, patterns), "null", "",
       "Columns or datasets that are not features."},
      {"data.weight", kept_in(&DataSpec::weight, column), "null", "",
       "Row weights, used in fitting and in scoring."},
      {"data.group", kept_in(&DataSpec::group, column), "null", "",
       "Rows with the same value stay together in every split. For ranking, the query."},
      {"data.time", kept_in(&DataSpec::time, column), "null", "",
       "The order for time folds and `test_size`. Equal times stay together."},
      {"data.offset", kept_in(&DataSpec::offset, column), "null", "",
       "Added to each row's margin. Prediction needs the column too."},
      {"data.exposure", kept_in(&DataSpec::exposure, column), "null", "",
       "The same with the column's logarithm, so that a count or amount is in proportion to it."},
      {"data.event", kept_in(&DataSpec::event, column), "null", "",
       "For survival: 1 if the label's time was observed, and 0 if it is a lower bound."},
      {"data.keep", kept_in(&DataSpec::keep, columns), "null", "",
       "Columns to copy into the files of predictions."},
      {"data.categorical", kept_in(&DataSpec::categorical, patterns), "null", "",
       "Columns of numbers to treat as categories, as text columns are."},
      {"data.test", kept_in(&DataSpec::test, paths), "null", "",
       "Rows on which the final model is scored."},
      {"data.test_size", kept_in(&DataSpec::test_size, or_null(number({0, 1, false, false}))), "null", "",
       "Instead of `data.test`: the share of the rows held out by `seed`: stratified for classes, in whole "
       "groups, or the latest with `data.time`."},
      {"data.validation", kept_in(&DataSpec::validation, paths), "null", "",
       "Rows that `history.csv` and early stopping watch."},
      {"data.positive_label", kept_in(&DataSpec::positive_label, or_null(text("a class"))), "null",
       "1, true or yes",
       "The positive one of two classes. Unless they are 0/1, -1/1, false/true or no/yes, it is required once "
       "`scale_pos_weight` or a scorer depends on it."},
      {"data.missing", kept_in(&DataSpec::missing, missing_values()), "null", "",
       "Numbers that mean missing, as NaN does."},
      {"data.missing_in_label", kept_in(&DataSpec::missing_in_label, flag()), "true", "",
       "Whether those numbers mean missing in the label too. XGBoost's `missing` is for features alone."},
      {"data.unpack_bits", kept_in(&DataSpec::unpack_bits, flag()), "false", "",
       "The 2-D `uint8` features are `numpy.packbits` rows."},
      {"data.transpose", kept_in(&DataSpec::transpose, or_null(flag())), "null", "detected",
       "The 2-D dataset is features by rows."},
      {"data.format", kept_in(&DataSpec::format, or_null(choice<FileFormat>(formats))), "null", "detected",
       "For files whose content does not show it. `csv` is any delimited text."},
      {"data.max_files", kept_in(&DataSpec::max_files, file_count), "null", "all",
       "Use only the first files of `data.train`."},
      {"data.expect_files", kept_in(&DataSpec::expect_files, file_count), "null", "any",
       "Stop unless the ranks find exactly so many files of `data.train`."},
      {"data.sql_per_file", kept_in(&DataSpec::sql_per_file, or_null(text("a DuckDB query"))), "null", "",
       "Runs once for each file, which it sees as the view `part` and by `getvariable('file')`. Its rows are "
       "the table."},
      {"data.csv.separator", kept_in(&CsvSpec::separator, or_null(separator())), "null", "detected",
       "What stands between the cells of text files."},
      {"data.csv.decimal", kept_in(&CsvSpec::decimal, or_null(decimal_mark())), "null", "detected",
       "The decimal mark."},
      {"data.csv.header", kept_in(&CsvSpec::header, or_null(flag())), "null", "detected",
       "Whether the first row names the columns."},
      {"data.csv.skip_rows", kept_in(&CsvSpec::skip_rows, or_null(whole<std::int64_t>({.low = 0}))), "null",
       "detected", "Lines to pass over before the header or the first row."},
      {"data.csv.encoding", kept_in(&CsvSpec::encoding, or_null(encoding())), "null", "utf-8",
       "How text without a byte-order mark is encoded."},
      {"data.csv.missing", kept_in(&CsvSpec::missing, missing_words()), "null", "NA, N/A, #N/A and ?",
       "Words that mean missing where they have no quotes, as an empty cell does."},
      {"data.csv.columns", kept_in(&CsvSpec::columns, list_of(text("a name"))), "null",
       "column0, column1 and so on", "The names of the columns of files with no header."},
      {"data.csv.types", kept_in(&CsvSpec::types, column_types()), "null", "detected",
       "The types of columns."},

      {"model.type", kept_in(&Job::type, choice<ModelType>(model_type_names)), "boosting", "",
       "Gradient-boosted trees or a random forest."},
      {"model.task", kept_in(&TaskHint::task, or_null(choice<Task>(task_names))), "null", "detected",
       "It follows from `objective`, `criterion` or `search.scoring`, or else from the labels. Labels that are "
       "3 to 1,000 distinct whole numbers could be either, so they need one of these, unless they are "
       "many and scattered, as prices are."},
      {"model.threshold", threshold(), "0.5", "",
       "Turns a binary probability into a prediction. `{maximize: f1}` chooses it on out-of-fold predictions."},
      {"model.calibration", kept_in(&Job::calibration, or_null(choice<CalibrationKind>(calibration_names))), "null", "",
       "Corrects a binary model's probabilities by its out-of-fold predictions."},
      {"model.init_from", kept_in(&Job::init_from, or_null(text("a model.h5 or an output folder"))), "null", "",
       "A boosted model to go on from. `n_estimators` then counts the new rounds."},
      {"model.params", {"a map from parameter to value"}, "null", "",
       "The parameters, listed below, that all candidates share."},

      {"search.grid", {"a map from parameter to a list of values, or a list of such maps"}, "null", "",
       "Every combination is a candidate, in the order of scikit-learn's `ParameterGrid`. With no grid, "
       "`model.params` alone is cross-validated."},
      {"search.strategy", kept_in(&SearchSpec::strategy, choice<StrategyKind>(strategy_names)), "grid", "",
       "`random` draws candidates, and a value may then be `{uniform: [low, high]}`, `{log_uniform: ...}` or "
       "`{int: ...}`, both ends included. `halving` gives more trees to fewer and fewer candidates. `auto` "
       "chooses each trial from the results so far, and needs no grid."},
      {"search.n_iter",
       by_strategy(&SearchSpec::n_iter, whole<std::int64_t>({1, 1'000'000}), [](const Job& job) { return job.search.value().n_iter == 0; }),
       "null", "10 for `random`", "The candidates of `random`, or the trials of `auto`. A larger number keeps the earlier ones."},
      {"search.time_budget", kept_in(&SearchSpec::time_budget, or_null(duration())), "null", "60s for `auto` without `n_iter`",
       "For `auto`: the time from the end of reading to the finished model."},
      {"search.ensemble", by_strategy(&SearchSpec::ensemble, choice<EnsembleKind>(ensemble_names), never), "null",
       "greedy for `auto`, else none",
       "What the model is. `none`: the winner, refitted. `folds`: the mean of its fold models. `greedy`: a weighted mean "
       "of several candidates' fold models."},
      {"search.factor", kept_in(&SearchSpec::factor, number({.low = 1, .includes_low = false})), "3", "",
       "At each rung of `halving`, one in so many candidates goes on, with so many times the trees."},
      {"search.cv.folds", 
       by_strategy(&CvSpec::folds, whole<int>({2, 1'000'000}), [](const Job& job) { return job.search.value().cv.follows_rows; }),
       "null", "5; for `auto`, by the rows",
       "The number of folds. `cv: 3` is short for `cv: {folds: 3}`."},
      {"search.cv.kind", kept_in(&CvSpec::kind, choice<FoldKind>(fold_kinds)), "auto", "",
       "`auto` is `time` with `data.time`; else it is stratified for classes, and grouped with `data.group`. "
       "`cv: validation` is one split, scored on `data.validation`."},
      {"search.cv.shuffle", by_strategy(&CvSpec::shuffle, flag(), never), "null", "true for `auto`, else false",
       "Shuffle the rows, by `seed`, before they are dealt into folds."},
      {"search.cv.repeats", kept_in(&CvSpec::repeats, whole<int>({1, 1'000'000})), "1", "",
       "Deal the folds so many times, each with its own shuffle."},
      {"search.cv.gap", kept_in(&CvSpec::gap, number({.low = 0})), "0", "",
       "Left out between the sides of a time fold, in the unit of `data.time` (days for dates), or else in rows."},
      {"search.cv.test_size", kept_in(&CvSpec::test_size, or_null(number({.low = 0, .includes_low = false}))), "null",
       "equal shares of the rows", "The length of each time fold, in the unit of `gap`."},
      {"search.cv.max_train_size", kept_in(&CvSpec::max_train_size, or_null(number({.low = 0, .includes_low = false}))), "null",
       "all earlier rows", "How far back a time fold's fit reaches, in the unit of `gap`."},
      {"search.cv.column", kept_in(&CvSpec::column, column), "null", "",
       "Each row's fold number; -1 always trains."},
      {"search.scoring", scoring(), "null", "accuracy or r2, or the objective's own; for `auto`, a loss",
       "The first picks the winner. `roc_auc` and `average_precision` also score a regression on 0/1 labels."},
      {"search.return_train_score", kept_in(&SearchSpec::return_train_score, flag()), "false", "",
       "Also score the training folds."},
      {"search.oof_predictions", kept_in(&SearchSpec::oof_predictions, flag()), "false", "",
       "Write the winner's out-of-fold predictions."},
      {"search.refit", kept_in(&SearchSpec::refit, flag()), "true", "",
       "Fit the winner on all training rows. Without it there is no model."},

      {"run.device", kept_in(&RunSpec::device, choice<DeviceChoice>(devices)), "auto", "",
       "`auto` is `cuda` if every rank has a GPU of its own."},
      {"run.threads", kept_in(&RunSpec::threads, or_null(whole<int>({1, 4096}))), "null",
       "the rank's share of its cores", "Threads on each rank."},
      {"run.share_work", kept_in(&RunSpec::share_work, flag()), "true", "",
       "`false` fits every candidate and fold by itself, to check that sharing changes nothing."},
      {"run.memory_limit", kept_in(&RunSpec::memory_limit_bytes, or_null(byte_size())), "null", "detected",
       "Memory for each rank. K, M, G and T alone are powers of 1024, as in Slurm."},
      {"run.gpu_memory_limit", kept_in(&RunSpec::gpu_memory_limit_bytes, or_null(byte_size())), "null",
       "detected", "GPU memory for each rank."},
      {"run.ranks_per_fit", kept_in(&RunSpec::ranks_per_fit, team_size()), "all", "",
       "Teams of this size each hold the data and take different fits. `auto` is the smallest team in which "
       "the data fits."},
      {"run.time_limit", kept_in(&RunSpec::time_limit_seconds, or_null(duration())), "null", "none",
       "After this long, save and exit with status 75."},
      {"run.checkpoint_every", kept_in(&RunSpec::checkpoint_seconds, duration()), "60s", "",
       "How often the fits in flight are saved."},
      {"run.collective_timeout", kept_in(&RunSpec::collective_timeout_seconds, duration()), "30m", "",
       "How long a rank waits for the others before it ends the job."},
      {"run.scratch", kept_in(&RunSpec::scratch, or_null(text("a folder"))), "null",
       "scratch/ in the output folder", "Where each rank's SQL step writes, and a large compressed file is unpacked. All that is removed afterwards."},
      {"run.predictions", kept_in(&RunSpec::predictions, predictions_format()), "csv", "",
       "The format of the test and out-of-fold predictions."},

      {"seed", kept_in(&Job::seed, whole<std::uint64_t>({.low = 0})), "0", "",
       "Seeds the test rows, shuffled folds and the trees."},
      {"output", kept_in(&Job::output, text("a folder")), "null", "runs/ and the job file's stem",
       "Where the results go."},
  };
  // clang-format on
}

}  // namespace

std::span<const JobKey> job_keys() {
  static const std::vector<JobKey> table = make_key_table();
  return table;
}

std::string_view section_of(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return path.substr(0, dot == path.npos ? 0 : dot);
}

std::string_view last_name_of(std::string_view path) { return path.substr(path.rfind('.') + 1); }

const JobKey* find_key_named(std::string_view name) {
  for (const JobKey& key : job_keys()) {
    if (key.path == name || last_name_of(key.path) == name) return &key;
  }
  return nullptr;
}

std::string where_it_belongs(std::string_view path) {
  if (section_of(path).empty()) return "it belongs at the top level, with no indentation";
  return fmt::format("put `{}:` inside {}", last_name_of(path), section_of(path));
}

}  // namespace coppice
