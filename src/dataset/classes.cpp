#include "dataset/classes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "io/source/catalog.h"
#include "io/source/data_limits.h"

namespace coppice {
namespace {

// In long double, 64-bit integers are exact. Booleans are 0 and 1.
std::optional<long double> value_of(const std::string& spelling) {
  const std::string lower = lower_case(spelling);
  if (lower == "false" || lower == "true") return lower == "true" ? 1 : 0;
  const std::string_view text = std::string_view(lower).substr(lower.starts_with('+') ? 1 : 0);
  long double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool is_whole(const std::string& spelling) { return spelling.find_first_of(".e") == std::string::npos; }

Task task_of_classes(size_t count) { return count <= 2 ? Task::binary : Task::multiclass; }

// None if the labels are numbers that need not be classes.
std::optional<Task> evident_task(const DistinctValues& labels, const TaskHint& hint) {
  const size_t count = labels.spellings.size();
  if (hint.task) return hint.task;
  if (hint.needs_classes || labels.kind == CellKind::text || labels.kind == CellKind::boolean || count == 2) {
    return task_of_classes(count);
  }
  return std::nullopt;
}

// Programs write booleans to text as True, TRUE or true.
void take_words_as_booleans(DistinctValues& labels) {
  std::set<std::string> words;
  for (const std::string& spelling : labels.spellings) words.insert(lower_case(spelling));
  if (words != std::set<std::string>{"false", "true"}) return;
  labels = {CellKind::boolean, {words.begin(), words.end()}};
}

// Whether whole numbers are too many, and too far apart, to number classes. A run with a stray code is not.
bool are_scattered(const std::vector<std::string>& spellings) {
  constexpr size_t fewest = 30;
  constexpr size_t range_per_value = 10;
  if (spellings.size() < fewest) return false;
  std::vector<long double> values;
  values.reserve(spellings.size());
  for (const std::string& spelling : spellings) values.push_back(value_of(spelling).value_or(0));
  std::ranges::sort(values);
  size_t gaps = 0;
  for (size_t i = 1; i < values.size(); ++i) gaps += values[i] - values[i - 1] > 1 ? 1 : 0;
  return 2 * gaps > values.size() && values.back() - values.front() > range_per_value * values.size();
}

Task infer_task(const DistinctValues& labels, const std::string& column, const TaskHint& hint, Log& log) {
  if (const auto task = evident_task(labels, hint)) return *task;
  const size_t count = labels.spellings.size();
  if (count >= 3 && std::ranges::all_of(labels.spellings, is_whole)) {
    if (count > max_class_count || are_scattered(labels.spellings)) {
      log.note(
          fmt::format("the label {} has whole numbers that are too {} to be classes, so this is a regression",
                      column, count > max_class_count ? "many" : "many and too scattered"));
      return Task::regression;
    }
    throw InputError(
        "the label {} has {} distinct whole numbers, which could be classes or amounts; set "
        "model.task to multiclass or regression",
        column, count);
  }
  if (count == 1) {
    log.warn(fmt::format("the label {} is {} in every row, so there is nothing to learn", column,
                         labels.spellings[0]));
  }
  return Task::regression;
}

void check_class_count(const Schema& schema, const std::string& column, const TaskHint& hint) {
  const size_t count = schema.classes.size();
  const std::string because = hint.source.empty() ? "" : fmt::format(" ({} asks for classes)", hint.source);
  if (count > max_class_count) {
    throw InputError(
        "the label {} has more distinct values than the limit of 1,000 classes{}; merge rare "
        "classes, or treat numbers as a regression",
        column, because);
  }
  if (count == 1) {
    throw InputError("the label {} has only one class, {}, in data.train{}; give rows of at least two",
                     column, in_quotes(schema.classes[0]), because);
  }
  if (schema.task == Task::binary && count > 2) {
    throw InputError("the label {} has {} classes ({}), but {} asks for two; use a multiclass setting",
                     column, count, some_names(schema.classes), hint.source);
  }
}

int named_class(const Schema& schema, CellKind kind, const std::string& column, const std::string& wanted) {
  const std::vector<std::string>& classes = schema.classes;
  auto found = std::ranges::find(classes, wanted);
  if (found == classes.end() && kind != CellKind::text)
    found = std::ranges::find(classes, value_of(wanted), value_of);
  if (found == classes.end()) {
    throw InputError("data.positive_label is {}, but the classes of {} are {}; name one of them",
                     in_quotes(wanted), column, some_names(classes));
  }
  return static_cast<int>(found - classes.begin());
}

int customary_positive_class(const Schema& schema, const std::string& column, const TaskHint& hint) {
  using Pair = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Pair, 4> pairs = {{{"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}}};
  const std::string first = lower_case(schema.classes[0]);
  const std::string second = lower_case(schema.classes[1]);
  for (const auto& [negative, positive] : pairs) {
    if (first == negative && second == positive) return 1;
    if (first == positive && second == negative) return 0;
  }
  if (hint.needs_positive_label) {
    throw InputError(
        "the classes of {} are {}, and scale_pos_weight, the threshold or a scorer depends on which is "
        "positive; "
        "name it with data.positive_label",
        column, some_names(schema.classes));
  }
  return 1;
}

}  // namespace

LabelCoding describe_label(const std::string& name, DistinctValues labels, const DataSpec& data,
                           const TaskHint& hint, Log& log) {
  const std::string column = in_quotes(name);
  if (labels.kind == CellKind::text && has_classes(hint.task.value_or(Task::binary)))
    take_words_as_booleans(labels);
  if (labels.spellings.empty()) {
    throw InputError("the label {} is missing in every row of data.train; check data.label and data.missing",
                     column);
  }
  Schema schema{.label_name = name,
                .task = infer_task(labels, column, hint, log),
                .missing = data.missing,
                .quantiles = hint.quantiles};
  if (data.offset || data.exposure)
    schema.offset = {data.offset ? *data.offset : *data.exposure, !data.offset};
  if (!has_classes(schema.task) && labels.kind == CellKind::text) {
    throw InputError(
        "the label {} is text, but {} asks for a regression; use numbers, or a task with classes", column,
        hint.source);
  }
  if (has_classes(schema.task)) {
    schema.classes = std::move(labels.spellings);
    std::ranges::sort(schema.classes);
    check_class_count(schema, column, hint);
    if (labels.kind != CellKind::text) std::ranges::sort(schema.classes, {}, value_of);
  }
  if (schema.task == Task::binary) {
    schema.positive_class = data.positive_label
                                ? named_class(schema, labels.kind, column, *data.positive_label)
                                : customary_positive_class(schema, column, hint);
  } else if (data.positive_label) {
    throw InputError("data.positive_label is for binary tasks, but the task of {} is {}; take it out", column,
                     name_of(schema.task));
  }
  return {std::move(schema), labels.kind == CellKind::boolean, data.missing_labels()};
}

std::vector<Subset> describe_subsets(const std::string& column, DistinctValues values) {
  std::vector<std::string>& spellings = values.spellings;
  if (spellings.empty()) {
    throw InputError("data.for_each: {} is missing in every row of data.train; name a column that has values",
                     in_quotes(column));
  }
  if (spellings.size() > max_subset_count) {
    throw InputError(
        "data.for_each: {} has more values than the limit of {} searches; name a column that has fewer",
        in_quotes(column), count_text(max_subset_count));
  }
  std::ranges::sort(spellings, natural_less);
  if (values.kind != CellKind::text) std::ranges::stable_sort(spellings, {}, value_of);
  std::vector<Subset> subsets;
  subsets.reserve(spellings.size());
  for (std::string& spelling : spellings) subsets.push_back({column, std::move(spelling)});
  return subsets;
}

Schema guess_label(const std::string& name, DistinctValues labels, const TaskHint& hint) {
  Schema schema{.label_name = name,
                .task = evident_task(labels, hint).value_or(Task::regression),
                .quantiles = hint.quantiles};
  if (!has_classes(schema.task)) return schema;
  schema.classes = std::move(labels.spellings);
  schema.classes.resize(
      schema.task == Task::binary ? 2 : std::clamp<size_t>(schema.classes.size(), 3, max_class_count), "?");
  return schema;
}

}  // namespace coppice
