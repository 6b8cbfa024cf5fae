#include "config/key_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "base/text.h"
#include "config/byte_size.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

template <class T>
struct KeyType {
  std::string accepts;
  std::function<T(const Field&)> read;
  std::function<Value(const T&)> write;
};

// The part of a job, const or not, that has the type Part.
template <class Part>
auto& part_of(auto& job) {
  if constexpr (std::is_same_v<Part, DataSpec>) {
    return job.data;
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
KeyBinding stored_in(T Part::* member, const KeyType<T>& type) {
  return {
      type.accepts,
      [member, read = type.read](const Field& field, Job& job) { part_of<Part>(job).*member = read(field); },
      [member, write = type.write](const Job& job) { return write(part_of<Part>(job).*member); }};
}

template <class T>
KeyType<std::optional<T>> or_null(const KeyType<T>& type) {
  return {type.accepts,
          [read = type.read](const Field& field) {
            return field.is_null() ? std::nullopt : std::optional(read(field));
          },
          [write = type.write](const std::optional<T>& value) { return value ? write(*value) : Value{}; }};
}

template <class T>
KeyType<std::vector<T>> list_of(const KeyType<T>& type) {
  return {type.accepts + ", or a list of them",
          [read = type.read](const Field& field) {
            std::vector<T> values;
            if (field.is_null()) return values;
            for (const Field& item : field.items()) values.push_back(read(item));
            return values;
          },
          [write = type.write](const std::vector<T>& values) {
            Value list{.kind = values.empty() ? Kind::null : Kind::list};
            for (const T& value : values) list.items.push_back(write(value));
            return list;
          }};
}

KeyType<std::string> text(std::string accepts) {
  return {std::move(accepts), &Field::text, [](const std::string& value) { return text_scalar(value); }};
}

KeyType<bool> flag() {
  return {"true or false", &Field::boolean,
          [](bool value) { return plain_scalar(value ? "true" : "false"); }};
}

Value number_value(double number) { return plain_scalar(number_text(number)); }

KeyType<double> number(Range range) {
  return {range.text("a number"), [=](const Field& field) { return field.number(range); }, number_value};
}

KeyType<double> any_number() {
  const auto read = [](const Field& field) {
    const Value plain = field.unquoted().value;
    if (!plain.is_number()) field.expected("a number");
    return plain.number;
  };
  return {"a number", read, number_value};
}

template <class Integer>
KeyType<Integer> whole(Range range) {
  return {range.text("a whole number"),
          [=](const Field& field) { return static_cast<Integer>(field.whole(range)); },
          [](Integer value) { return plain_scalar(std::to_string(value)); }};
}

// `names` are in the order of the enumeration.
template <class Enum>
KeyType<Enum> choice(std::span<const std::string_view> names, const Names& unbuilt = {}) {
  return {listed(names), [=](const Field& field) { return static_cast<Enum>(field.choice(names, unbuilt)); },
          [=](Enum value) { return text_scalar(names[static_cast<std::size_t>(value)]); }};
}

KeyType<std::int64_t> byte_size() {
  return {"a size, such as 8GiB or 500MB", read_byte_size,
          [](std::int64_t bytes) { return text_scalar(exact_size_text(bytes)); }};
}

KeyType<std::vector<std::string>> feature_names() {
  auto type = list_of(text("a name or pattern"));
  type.read = [read = type.read](const Field& field) {
    std::vector<std::string> names = read(field);
    if (names.empty() && !field.is_null()) field.refuse("is an empty list; leave it out to use every column");
    return names;
  };
  return type;
}

// NaN is missing in any case, and it would make the list differ from itself.
KeyType<std::vector<double>> missing_values() {
  auto type = list_of(any_number());
  type.read = [read = type.read](const Field& field) {
    std::vector<double> numbers = read(field);
    std::erase_if(numbers, [](double number) { return std::isnan(number); });
    return numbers;
  };
  return type;
}

KeyType<std::string> label_name() {
  auto type = text("a column");
  type.read = [](const Field& field) {
    if (field.value.is(Kind::list)) field.refuse(fmt::format("as a list {}; name one column", not_supported));
    return field.text();
  };
  return type;
}

KeyBinding strategy() {
  return {"grid", [](const Field& field, Job&) { field.choice(Names{"grid"}, {"random", "halving"}); },
          [](const Job&) { return text_scalar("grid"); }};
}

KeyBinding scoring() {
  const KeyType<Scorer> one = choice<Scorer>(scorer_names(), {"f1_micro", "precision_micro", "recall_micro"});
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
  return {"one or a list of " + listed(scorer_names(), "and"), read, write};
}

std::vector<JobKey> make_table() {
  static constexpr std::array<std::string_view, 3> fold_kinds = {"auto", "stratified", "kfold"};
  static constexpr std::array<std::string_view, 3> devices = {"auto", "cpu", "cuda"};
  const Names unbuilt_fold_kinds = {"group", "stratified_group", "time", "column"};
  const auto paths = list_of(text("a file, folder or glob"));
  // clang-format off
  return {
      {"data.train", stored_in(&DataSpec::train, paths), "null", "required",
       "The HDF5 files to train on; `file.h5:/group` names a group."},
      {"data.label", stored_in(&DataSpec::label, label_name()), "y", "",
       "What to predict. Rows with no label are left out and counted."},
      {"data.features", stored_in(&DataSpec::features, feature_names()), "null",
       "every column with no other role",
       "Columns or datasets, such as `ecfp_*`, taken in the order listed."},
      {"data.drop", stored_in(&DataSpec::drop, list_of(text("a name or pattern"))), "null", "",
       "Columns or datasets that are not features."},
      {"data.weight", stored_in(&DataSpec::weight, or_null(text("a column"))), "null", "",
       "Row weights, used in fitting and in scoring."},
      {"data.test", stored_in(&DataSpec::test, paths), "null", "",
       "Rows on which the final model is scored."},
      {"data.test_size", stored_in(&DataSpec::test_size, or_null(number({0, 1, false, false}))), "null", "",
       "Instead of `data.test`: the share of the rows held out by `seed`, stratified for classes."},
      {"data.validation", stored_in(&DataSpec::validation, paths), "null", "",
       "Rows that `history.csv` follows."},
      {"data.positive_label", stored_in(&DataSpec::positive_label, or_null(text("a class"))), "null",
       "1, true or yes",
       "The positive one of two classes. Unless they are 0/1, -1/1, false/true or no/yes, it is required once "
       "`scale_pos_weight` or a scorer depends on it."},
      {"data.missing", stored_in(&DataSpec::missing, missing_values()), "null", "",
       "Numbers that mean missing, as NaN does."},

      {"model.type", stored_in(&Job::type, choice<ModelType>(model_type_names)), "boosting", "",
       "Gradient-boosted trees or a random forest."},
      {"model.task", stored_in(&TaskHint::task, or_null(choice<Task>(task_names))), "null", "detected",
       "It follows from `objective`, `criterion` or `search.scoring`, or else from the labels. Labels that are "
       "3 to 1,000 distinct whole numbers could be either, so they need one of these."},
      {"model.threshold", stored_in(&Job::threshold, number({0, 1})), "0.5", "",
       "Turns a binary probability into a prediction."},
      {"model.params", {"a map from parameter to value"}, "null", "",
       "The parameters, listed below, that all candidates share."},

      {"search.grid", {"a map from parameter to a list of values, or a list of such maps"}, "null", "",
       "Every combination is a candidate, in the order of scikit-learn's `ParameterGrid`. With no grid, "
       "`model.params` alone is cross-validated."},
      {"search.strategy", strategy(), "grid", "",
       "How the candidates are chosen."},
      {"search.cv.folds", stored_in(&CvSpec::folds, whole<int>({2, 1'000'000})), "5", "",
       "The number of folds. `cv: 3` is short for `cv: {folds: 3}`."},
      {"search.cv.kind", stored_in(&CvSpec::kind, choice<FoldKind>(fold_kinds, unbuilt_fold_kinds)), "auto", "",
       "`auto` is stratified for classes. Unshuffled folds hold the same rows as scikit-learn's."},
      {"search.cv.shuffle", stored_in(&CvSpec::shuffle, flag()), "false", "",
       "Shuffle the rows, by `seed`, before they are dealt into folds."},
      {"search.scoring", scoring(), "null", "accuracy or r2",
       "The first picks the winner. `roc_auc` and `average_precision` also score a regression on 0/1 labels."},
      {"search.return_train_score", stored_in(&SearchSpec::return_train_score, flag()), "false", "",
       "Also score the training folds."},
      {"search.refit", stored_in(&SearchSpec::refit, flag()), "true", "",
       "Fit the winner on all training rows. Without it there is no model."},

      {"run.device", stored_in(&RunSpec::device, choice<DeviceChoice>(devices)), "auto", "",
       "`auto` is `cuda` if every rank has a GPU of its own."},
      {"run.threads", stored_in(&RunSpec::threads, or_null(whole<int>({1, 4096}))), "null",
       "the rank's share of its cores", "Threads on each rank."},
      {"run.share_work", stored_in(&RunSpec::share_work, flag()), "true", "",
       "`false` fits every candidate and fold by itself, to check that sharing changes nothing."},
      {"run.memory_limit", stored_in(&RunSpec::memory_limit_bytes, or_null(byte_size())), "null", "detected",
       "Memory for each rank. K, M, G and T alone are powers of 1024, as in Slurm."},

      {"seed", stored_in(&Job::seed, whole<std::uint64_t>({.low = 0})), "0", "",
       "Seeds the test rows, shuffled folds and the trees."},
      {"output", stored_in(&Job::output, text("a folder")), "null", "runs/ and the job file's stem",
       "Where the results go."},
  };
  // clang-format on
}

}  // namespace

std::span<const JobKey> job_keys() {
  static const std::vector<JobKey> table = make_table();
  return table;
}

std::span<const std::string_view> unbuilt_keys() {
  static const Names paths = {"data.for_each",
                              "data.group",
                              "data.time",
                              "data.keep",
                              "data.categorical",
                              "data.unpack_bits",
                              "data.transpose",
                              "data.csv",
                              "data.format",
                              "data.max_files",
                              "data.expect_files",
                              "data.sql_per_file",
                              "search.n_iter",
                              "search.factor",
                              "search.oof_predictions",
                              "search.cv.repeats",
                              "search.cv.gap",
                              "search.cv.column",
                              "run.ranks_per_fit",
                              "run.gpu_memory_limit",
                              "run.time_limit",
                              "run.checkpoint_every",
                              "run.collective_timeout",
                              "run.scratch",
                              "run.predictions"};
  return paths;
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
