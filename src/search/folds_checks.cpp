#include "search/folds_checks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/text.h"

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
  std::erase_if(scorers, [](Scorer scorer) { return !is_ranking(scorer); });
  return scorers;
}

// The first setting in the job that ranks results, as a message names it.
std::optional<std::string> ranking_setting(const Job& job) {
  if (const auto scorers = ranking_scorers(job); !scorers.empty()) {
    return fmt::format("search.scoring: {}", name_of(scorers.front()));
  }
  if (job.type != ModelType::boosting) return std::nullopt;
  for (int64_t index = 0; index < job.candidate_count(); ++index) {
    const Candidate candidate = job.candidate(index);
    for (const EvalMetric metric : candidate.params.eval_metrics) {
      if (is_ranking(metric)) return fmt::format("eval_metric: {}", name_of(metric));
    }
  }
  return std::nullopt;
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

// How many rows of positive weight each fold holds out of each class, over all ranks.
class FoldCensus {
 public:
  // Collective. A regression's class 1 is its label 1, and class 0 all else.
  FoldCensus(Comm& comm, const Dataset& data, const Folds& folds)
      : folds_(folds.count),
        names_(data.schema.task == Task::regression ? std::vector<std::string>{"0", "1"}
                                                    : data.schema.classes),
        counts_(folds_ * names_.size()) {
    const bool regression = data.schema.task == Task::regression;
    for (size_t row = 0; row < folds.train.size(); ++row) {
      if (folds.train[row] == 0 || !has_weight(data, row)) continue;
      const float label = data.labels[row];
      ++counts_[place(folds.fold_of_row[row],
                      regression ? static_cast<int>(label == 1) : static_cast<int>(label))];
    }
    comm.sum(std::span(counts_));
  }

  int folds() const { return folds_; }
  int classes() const { return static_cast<int>(names_.size()); }
  const std::string& name(int label) const { return names_[label]; }
  int64_t held_out(int fold, int label) const { return counts_[place(fold, label)]; }

  int64_t in_fold(int fold) const {
    int64_t rows = 0;
    for (int label = 0; label < classes(); ++label) rows += held_out(fold, label);
    return rows;
  }

  int64_t in_class(int label) const {
    int64_t rows = 0;
    for (int fold = 0; fold < folds_; ++fold) rows += held_out(fold, label);
    return rows;
  }

 private:
  size_t place(int fold, int label) const { return fold * names_.size() + label; }

  int folds_;
  std::vector<std::string> names_;
  std::vector<int64_t> counts_;
};

std::string count_rows(const Job& job, int64_t rows) {
  return fmt::format("{} training row{}{}", rows, rows == 1 ? "" : "s",
                     job.data.weight ? " of positive weight" : "");
}

// A fold is fitted on what the others hold out, so what every held-out side has, every fitted side has too.
void check_held_out_sides(const Job& job, const Schema& schema, const FoldCensus& census) {
  for (int fold = 0; fold < census.folds(); ++fold) {
    if (census.in_fold(fold) > 0) continue;
    throw InputError(
        "search.cv: every row that fold {} holds out has a data.weight of zero, so it cannot be scored; use "
        "fewer folds or set search.cv.shuffle",
        fold);
  }
  const std::vector<Scorer>& scorers = job.search.value().scoring;
  const bool picks_by_r2 = (scorers.empty() ? default_scorer(schema.task) : scorers[0]) == Scorer::r2;
  for (int fold = 0; fold < census.folds() && picks_by_r2 && !job.data.weight; ++fold) {
    if (census.in_fold(fold) > 1) continue;
    throw InputError(
        "search.cv: fold {} holds out one row, and r2 needs two; use fewer folds, or a scorer such as "
        "neg_mean_squared_error",
        fold);
  }
  const int positive_class = schema.task == Task::binary ? schema.positive_class : 1;
  for (const Scorer scorer : ranking_scorers(job)) {
    for (int label = 0; label < census.classes(); ++label) {
      if (scorer == Scorer::average_precision && label != positive_class) continue;
      for (int fold = 0; fold < census.folds(); ++fold) {
        if (census.held_out(fold, label) > 0) continue;
        const int64_t rows = census.in_class(label);
        throw InputError(
            "search.cv: fold {} holds out nothing of class '{}', which {} needs; the class has {} for {} "
            "folds; {}",
            fold, census.name(label), name_of(scorer), count_rows(job, rows), census.folds(),
            rows < census.folds() ? "use fewer folds or another scorer"
                                  : "use fewer folds, or stratified or shuffled ones, or another scorer");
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
  log.warn(fmt::format("class '{}' has only {}, fewer than the {} folds{}", census.name(label),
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
    log.warn(fmt::format("class {} has no training row of positive weight, so no fit sees it",
                         in_quotes(data.schema.classes[none - weighed.begin()])));
  }
}

// As happens with plain folds over rows that are sorted by class.
void warn_of_unfitted_class(const FoldCensus& census, Log& log) {
  for (int label = 0; label < census.classes(); ++label) {
    const int64_t rows = census.in_class(label);
    if (rows < census.folds()) continue;
    for (int fold = 0; fold < census.folds(); ++fold) {
      if (census.held_out(fold, label) < rows) continue;
      log.warn(fmt::format(
          "fold {} holds out all of class '{}', so its fits never see it; use stratified or shuffled folds",
          fold, census.name(label)));
      return;
    }
  }
}

}  // namespace

void check_folds(Comm& comm, const Job& job, const Dataset& data, const Folds& folds, Log& log) {
  check_weight(comm, job, data, folds.train, folds.rows.train, "training");
  check_weight(comm, job, data, folds.validation, folds.rows.validation, "validation");
  check_weight(comm, job, data, folds.test, folds.rows.test, "test");

  const bool regression = data.schema.task == Task::regression;
  if (const auto setting = regression ? ranking_setting(job) : std::nullopt) {
    check_zero_or_one(comm, data, data.train, "data.train", *setting);
    check_zero_or_one(comm, data, data.validation, "data.validation", *setting);
    check_zero_or_one(comm, data, data.test, "data.test", *setting);
  }

  if (job.data.weight && !regression) warn_of_weightless_class(comm, data, folds.train, log);

  if (folds.count == 0) return;
  const FoldCensus census(comm, data, folds);
  check_held_out_sides(job, data.schema, census);
  if (regression) return;
  warn_of_rare_classes(job, census, log);
  warn_of_unfitted_class(census, log);
}

}  // namespace coppice
