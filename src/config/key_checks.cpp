#include "config/key_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/document.h"
#include "config/grid.h"

namespace coppice {
namespace {

class Checker {
 public:
  Checker(const Job& job, const Value& document) : job_(job), data_(job.data), document_(document) {}

  void check_data() const {
    if (data_.test_size && !data_.test.empty()) {
      field("data.test_size").refuse("and data.test are both set; keep one of them");
    }
    const CsvSpec& csv = data_.csv;
    refuse_repeats("data.label", data_.label_list);
    refuse_repeats("data.keep", data_.keep);
    refuse_repeats("data.csv.columns", csv.columns);
    refuse_label_as("data.weight", data_.weight);
    refuse_label_as("data.for_each", data_.for_each);
    refuse_label_as("data.group", data_.group);
    refuse_label_as("data.time", data_.time);
    refuse_label_as("data.offset", data_.offset);
    refuse_label_as("data.exposure", data_.exposure);
    refuse_label_as("data.event", data_.event);
  }

  void check_folds(const SearchSpec& search) const {
    const CvSpec& cv = search.cv;
    const FoldKind kind = job_.fold_kind(Task::regression);
    const Field kind_field = field("search.cv.kind");
    refuse_label_as("search.cv.column", cv.column);
    const bool keeps_groups = kind == FoldKind::group || kind == FoldKind::stratified_group;
    if (keeps_groups && !data_.group) kind_field.refuse("needs data.group; name the column of the groups");
    if (data_.group && (kind == FoldKind::stratified || kind == FoldKind::kfold)) {
      kind_field.refuse("would part the rows of a data.group; use group or stratified_group");
    }
    if (kind == FoldKind::column && !cv.column) {
      kind_field.refuse("needs search.cv.column; name the column of the fold numbers");
    }
    if (kind != FoldKind::column && cv.column)
      field("search.cv.column").refuse("is for `kind: column` alone");
    if (kind == FoldKind::validation && data_.validation.empty()) {
      field("search.cv").refuse("scores on data.validation, which is not set; name its files");
    }
    for (const auto& [path, span] :
         {std::pair("search.cv.gap", cv.gap), std::pair("search.cv.test_size", cv.test_size.value_or(0)),
          std::pair("search.cv.max_train_size", cv.max_train_size.value_or(0))}) {
      if (kind != FoldKind::time && span > 0) field(path).refuse("is for time folds alone");
      if (!data_.time && span != std::floor(span))
        field(path).expected("a whole number of rows, as there is no data.time");
    }
    if (kind == FoldKind::time || kind == FoldKind::column || kind == FoldKind::validation) {
      constexpr std::string_view fixed =
          "does not apply to these folds, which are always the same; leave it out";
      if (cv.repeats > 1) field("search.cv.repeats").refuse(fixed);
      if (cv.shuffle) field("search.cv.shuffle").refuse(fixed);
    }
    if (std::int64_t{cv.folds} * cv.repeats > 1'000'000) {
      field("search.cv.repeats").refuse("makes more than 1,000,000 folds; lower it");
    }
  }

  void check_strategy(const SearchSpec& search, const Log& log) const {
    const Parameter& trees = *find_parameter("n_estimators", job_.type);
    for (const SubGrid& sub_grid : job_.grid->sub_grids()) {
      const Axis* axis = sub_grid.find(trees);
      if (axis == nullptr || search.strategy != StrategyKind::halving) continue;
      axis->settings.front().field.refuse(
          "cannot be searched by halving, which deals out the trees itself; put the most in model.params");
    }
    const auto note_unless = [&](const char* path, StrategyKind strategy, std::string_view fallback) {
      const Field stated = field(path);
      if (search.strategy == strategy || stated.is_null() || stated.value.text == fallback) return;
      log.note(fmt::format("{} has no effect with this search.strategy", path));
    };
    if (search.time_budget && !job_.is_auto())
      field("search.time_budget")
          .refuse("is for search.strategy: auto; to stop any other job, use run.time_limit");
    for (const char* path : {"model.threshold", "model.calibration"}) {
      if (!search.refit &&
          (field(path).value.is(Value::Kind::map) || field(path).value.is(Value::Kind::text)))
        field(path).refuse("is for the final model, so it needs search.refit");
    }
    if (!job_.is_auto()) note_unless("search.n_iter", StrategyKind::random, "10");
    note_unless("search.factor", StrategyKind::halving, "3");
  }

 private:
  Field field(const char* path) const { return {value_at(document_, path), path}; }

  void refuse_repeats(const char* path, std::vector<std::string> names) const {
    std::ranges::sort(names);
    const auto twice = std::ranges::adjacent_find(names);
    if (twice != names.end()) field(path).refuse(fmt::format("lists {} twice; keep one", in_quotes(*twice)));
  }

  void refuse_label_as(const char* path, const std::optional<std::string>& column) const {
    if (column && std::ranges::count(data_.labels(), *column) > 0) {
      field(path).refuse("is the label's column; name another");
    }
  }

  const Job& job_;
  const DataSpec& data_;
  const Value& document_;
};

}  // namespace

void check_keys_agree(const Job& job, const Value& document, const Log& log) {
  const Checker checker(job, document);
  checker.check_data();
  if (job.run.collective_timeout_seconds == 0) {
    Field{value_at(document, "run.collective_timeout"), "run.collective_timeout"}.expected("longer than 0s");
  }
  if (!job.search) return;
  checker.check_folds(*job.search);
  checker.check_strategy(*job.search, log);
}

}  // namespace coppice
