#include "folds/split_checks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "config/grid.h"

namespace coppice {
namespace {

bool has_weight(const Dataset& data, size_t row) { return data.weights.empty() || data.weights[row] > 0; }

// Collective.
void check_weight(Comm& comm, const Job& job, const Dataset& data, const RowMask& mask, int64_t rows,
                  std::string_view name) {
  if (!job.data.weight || rows == 0) return;
  size_t row = 0;
  while (row < mask.size() && (mask[row] == 0 || !has_weight(data, row))) ++row;
  if (comm.max(row < mask.size() ? 1 : 0) > 0) return;
  throw InputError("data.weight: '{}' is zero in all of the {} rows; give some of them a positive weight",
                   *job.data.weight, name);
}

std::vector<Scorer> ranking_scorers(const Job& job) {
  std::vector<Scorer> scorers = job.search ? job.search->scoring : std::vector<Scorer>{};
  std::erase_if(scorers, [](Scorer scorer) { return !is_curve_area(scorer); });
  return scorers;
}

// The first metric in the job that ranks results, as a message names it.
std::optional<std::string> ranking_metric(const Job& job, bool only_for_stopping) {
  if (job.type != ModelType::boosting) return std::nullopt;
  for (const Setting* setting : job.grid->settings_in_use()) {
    const Params params = job.grid->defaults_with(*setting);
    std::span<const EvalMetric> metrics = params.eval_metrics;
    if (only_for_stopping && !metrics.empty()) metrics = metrics.last(1);
    for (const EvalMetric metric : metrics) {
      if (is_curve_area(metric)) return fmt::format("eval_metric: {}", name_of(metric));
    }
  }
  return std::nullopt;
}

std::optional<std::string> ranking_setting(const Job& job) {
  const std::vector<Scorer> scorers = ranking_scorers(job);
  return scorers.empty() ? ranking_metric(job, false)
                         : fmt::format("search.scoring: {}", name_of(scorers[0]));
}

// Collective.
void check_zero_or_one(Comm& comm, const Dataset& data, const Part& part, std::string_view key,
                       const std::string& setting) {
  constexpr int64_t none = std::numeric_limits<int64_t>::max();
  int64_t first = none;
  for (const RowRun& run : part.runs) {
    for (int32_t offset = 0; offset < run.rows && first == none; ++offset) {
      const float label = data.labels[run.local_begin + offset];
      if (label * (label - 1) != 0 && !std::isnan(label)) first = run.global_begin + offset;
    }
  }
  first = comm.min(first);
  if (first == none) return;
  throw InputError(
      "{} needs a regression's labels to be 0 or 1, but '{}' has another value in row {} of {}; measure the "
      "error instead",
      setting, data.schema.label_name, first, key);
}

// To a ranking score, a regression's class 1 is its label 1, and class 0 all else.
std::vector<std::string> class_names(const Schema& schema) {
  return !has_classes(schema.task) ? std::vector<std::string>{"0", "1"} : schema.classes;
}

int class_of(const Dataset& data, size_t row) {
  const float label = data.labels[row];
  return !has_classes(data.schema.task) ? static_cast<int>(label == 1) : static_cast<int>(label);
}

enum class Side : uint8_t { held_out, fitted };

// How many rows of positive weight the sides of one repeat's folds have of each class, over all ranks.
class FoldCensus {
 public:
  // Collective.
  FoldCensus(Comm& comm, const Dataset& data, const Folds& folds, int repeat)
      : folds_(folds.count / folds.repeats),
        first_fold_(repeat * folds_),
        names_(class_names(data.schema)),
        counts_(2 * (folds_ + 1) * names_.size()) {
    // The fitted counts are first the changes from the fold before.
    const FoldNumbers numbers = folds.numbers_in(repeat);
    for (size_t row = 0; row < numbers.size(); ++row) {
      const int fold = numbers[row];
      if ((fold < 0 && folds.train[row] == 0) || !has_weight(data, row)) continue;
      const int label = class_of(data, row);
      if (fold >= 0) ++counts_[place(Side::held_out, fold, label)];
      if (folds.train[row] == 0) continue;
      ++counts_[place(Side::held_out, folds_, label)];
      const int first_fitted = folds.first_fitted.empty() ? 0 : folds.first_fitted[row];
      ++counts_[place(Side::fitted, first_fitted, label)];
      if (fold < first_fitted) continue;
      --counts_[place(Side::fitted, fold, label)];
      ++counts_[place(Side::fitted, fold + 1, label)];
    }
    comm.sum(std::span(counts_));
    for (size_t at = place(Side::fitted, 1, 0); at < counts_.size(); ++at) {
      counts_[at] += counts_[at - names_.size()];
    }
  }

  int folds() const { return folds_; }
  int number(int fold) const { return first_fold_ + fold; }  // among those of all repeats
  int classes() const { return static_cast<int>(names_.size()); }
  std::string name(int label) const { return in_quotes(names_[label]); }
  int64_t rows(Side side, int fold, int label) const { return counts_[place(side, fold, label)]; }
  int64_t in_class(int label) const { return rows(Side::held_out, folds_, label); }  // of the training rows

  int64_t rows(Side side, int fold) const {
    int64_t sum = 0;
    for (int label = 0; label < classes(); ++label) sum += rows(side, fold, label);
    return sum;
  }

 private:
  size_t place(Side side, int fold, int label) const {
    return ((side == Side::fitted ? folds_ + 1 : 0) + fold) * names_.size() + label;
  }

  int folds_;
  int first_fold_;
  std::vector<std::string> names_;
  std::vector<int64_t> counts_;
};

std::string count_rows(const Job& job, int64_t rows) {
  return fmt::format("{} training row{}{}", rows, rows == 1 ? "" : "s",
                     job.data.weight ? " of positive weight" : "");
}

// What may give a fold the rows that it lacks.
std::string_view remedy(FoldKind kind) {
  switch (kind) {
    case FoldKind::column:
      return "change the numbers in search.cv.column";
    case FoldKind::validation:
      return "give data.train and data.validation such rows";
    case FoldKind::kfold:
      return "use fewer folds, or stratified or shuffled ones";
    case FoldKind::group:
      return "use fewer folds, or stratified_group";
    default:
      return "use fewer folds";
  }
}

void check_sides_have_rows(const Job& job, Task task, const FoldCensus& census) {
  const SearchSpec& search = job.search.value();
  const std::string_view advice = remedy(job.fold_kind(task));
  const bool picks_by_r2 =
      (search.scoring.empty() ? job.default_scorer(task) : search.scoring[0]) == Scorer::r2;
  for (int fold = 0; fold < census.folds(); ++fold) {
    const int64_t held_out = census.rows(Side::held_out, fold);
    if (held_out == 0) {
      throw InputError(
          "search.cv: every row that fold {} holds out has a data.weight of zero, so it cannot be scored; {}",
          census.number(fold), advice);
    }
    if (held_out == 1 && picks_by_r2 && !job.data.weight) {
      throw InputError(
          "search.cv: fold {} holds out one row, and r2 needs two; {}, or score with neg_mean_squared_error",
          census.number(fold), advice);
    }
  }
  for (int fold = 0; fold < census.folds(); ++fold) {
    if (census.rows(Side::fitted, fold) > 0) continue;
    throw InputError("search.cv: fold {} leaves no row{} to fit; {}", census.number(fold),
                     job.data.weight ? " of positive data.weight" : "",
                     search.cv.gap > 0 ? "lower search.cv.gap, or use fewer folds" : advice);
  }
}

void check_side_has_classes(const Job& job, const Schema& schema, const FoldCensus& census, Side side) {
  const int positive_class = schema.task == Task::binary ? schema.positive_class : 1;
  for (const Scorer scorer : ranking_scorers(job)) {
    for (int label = 0; label < census.classes(); ++label) {
      if (scorer == Scorer::average_precision && label != positive_class) continue;
      for (int fold = 0; fold < census.folds(); ++fold) {
        if (census.rows(side, fold, label) > 0) continue;
        throw InputError(
            "search.cv: fold {} {} nothing of class {}, which {} needs{}; the class has {} for {}; {}, or "
            "use "
            "another scorer",
            census.number(fold), side == Side::held_out ? "holds out" : "fits", census.name(label),
            name_of(scorer), side == Side::held_out ? "" : " for search.return_train_score",
            count_rows(job, census.in_class(label)), count_text(census.folds(), "fold"),
            remedy(job.fold_kind(schema.task)));
      }
    }
  }
}

// One warning for the rarest class, because there may be a thousand such.
void warn_of_rare_classes(const Job& job, const FoldCensus& census, Log& log) {
  std::vector<std::pair<int64_t, int>> rare;
  for (int label = 0; label < census.classes(); ++label) {
    const int64_t rows = census.in_class(label);
    if (rows > 0 && rows < census.folds()) rare.emplace_back(rows, label);
  }
  if (rare.empty()) return;
  const auto [rows, label] = std::ranges::min(rare);
  log.warn(fmt::format("class {} has only {}, fewer than the {} folds{}", census.name(label),
                       count_rows(job, rows), census.folds(),
                       rare.size() > 1 ? fmt::format("; {} classes are that rare", rare.size()) : ""));
}

// Collective.
void warn_of_weightless_class(Comm& comm, const Dataset& data, const RowMask& train, Log& log) {
  std::vector<int64_t> weighed(data.schema.classes.size());
  for (size_t row = 0; row < train.size(); ++row) {
    if (train[row] != 0 && has_weight(data, row)) weighed[static_cast<size_t>(data.labels[row])] = 1;
  }
  comm.max(weighed);
  if (const auto none = std::ranges::find(weighed, 0); none != weighed.end()) {
    const auto& subset = data.schema.subset;
    log.warn(fmt::format(
        "class {} has no training row{}{}, so no fit sees it",
        in_quotes(data.schema.classes[none - weighed.begin()]),
        data.weights.empty() ? "" : " of positive weight",
        subset ? fmt::format(" where {} is {}", in_quotes(subset->column), in_quotes(subset->value)) : ""));
  }
}

// As happens with plain folds over rows that are sorted by class.
void warn_of_unfitted_class(FoldKind kind, const FoldCensus& census, Log& log) {
  for (int label = 0; label < census.classes(); ++label) {
    if (census.in_class(label) < census.folds()) continue;
    for (int fold = 0; fold < census.folds(); ++fold) {
      if (census.rows(Side::fitted, fold, label) > 0) continue;
      log.warn(fmt::format("fold {} {} all of class {}, so its fits never see it; {}", fold,
                           kind == FoldKind::time ? "is fitted on rows before" : "holds out",
                           census.name(label), remedy(kind)));
      return;
    }
  }
}

}  // namespace

void check_folds(Comm& comm, const Job& job, const Dataset& data, const Folds& folds, Log& log) {
  check_weight(comm, job, data, folds.train, folds.rows.train, "training");
  check_weight(comm, job, data, folds.validation, folds.rows.validation, "validation");
  check_weight(comm, job, data, folds.test, folds.rows.test, "test");

  const bool regression = !has_classes(data.schema.task);
  if (const auto setting = regression ? ranking_setting(job) : std::nullopt) {
    check_zero_or_one(comm, data, data.train, "data.train", *setting);
    check_zero_or_one(comm, data, data.validation, "data.validation", *setting);
    check_zero_or_one(comm, data, data.test, "data.test", *setting);
  }

  if ((job.data.weight || data.schema.subset) && !regression)
    warn_of_weightless_class(comm, data, folds.train, log);

  if (job.data.time && folds.count > 1 && job.fold_kind(data.schema.task) != FoldKind::time) {
    log.warn(
        "the folds that search.cv asks for do not follow data.time, so they may fit rows that are later than "
        "those they score; `kind: time` never does");
  }

  for (int repeat = 0; repeat < folds.repeats && folds.count > 0; ++repeat) {
    const FoldCensus census(comm, data, folds, repeat);
    check_sides_have_rows(job, data.schema.task, census);
    check_side_has_classes(job, data.schema, census, Side::held_out);
    if (job.search.value().return_train_score) check_side_has_classes(job, data.schema, census, Side::fitted);
    if (regression || repeat > 0) continue;
    warn_of_rare_classes(job, census, log);
    warn_of_unfitted_class(job.fold_kind(data.schema.task), census, log);
  }
}

void check_carved_rows(Comm& comm, const Job& job, const Dataset& data, const SetAside& sides) {
  const std::vector<std::string> names = class_names(data.schema);
  std::vector<int64_t> counts(2 * names.size());
  for (size_t row = 0; row < sides.left.size(); ++row) {
    if (sides.left[row] + sides.taken[row] != 0 && has_weight(data, row))
      ++counts[sides.taken[row] * names.size() + class_of(data, row)];
  }
  comm.sum(std::span(counts));
  const auto left = std::span(counts).first(names.size());
  const auto taken = std::span(counts).last(names.size());
  const auto classes_in = [](std::span<const int64_t> side) {
    return std::ranges::count_if(side, [](int64_t rows) { return rows > 0; });
  };
  if (classes_in(left) == 0 || classes_in(taken) == 0) {
    throw InputError("validation_fraction leaves no row{} {}; change it, or set data.validation",
                     job.data.weight ? " of positive data.weight" : "",
                     classes_in(left) == 0 ? "to fit" : "for early stopping to watch");
  }
  for (size_t label = 0; label < names.size(); ++label) {
    if (has_classes(data.schema.task) && left[label] == 0 && taken[label] > 0 && classes_in(left) < 2) {
      throw InputError(
          "validation_fraction takes every row of class {} from a fit, and leaves it one class; lower it, or "
          "set data.validation",
          in_quotes(names[label]));
    }
  }
  if (names.size() > 2 || classes_in(taken) == 2) return;
  if (const auto metric = ranking_metric(job, true)) {
    throw InputError(
        "validation_fraction gives early stopping nothing of class {}, which {} needs; raise it, set "
        "data.validation, or use another metric",
        in_quotes(names[taken[0] == 0 ? 0 : 1]), *metric);
  }
}

}  // namespace coppice
