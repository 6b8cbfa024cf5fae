#include "scheduler/fit_keys.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <numeric>

#include "base/text.h"
#include "comm/bytes.h"
#include "config/param_table.h"
#include "fit/early_stopping.h"
#include "fit/held_out.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

// Never add to these.
constexpr auto first_parameters = std::to_array<std::string_view>({"n_estimators",
                                                                   "max_depth",
                                                                   "max_bin",
                                                                   "random_state",
                                                                   "learning_rate",
                                                                   "max_leaves",
                                                                   "grow_policy",
                                                                   "min_child_weight",
                                                                   "gamma",
                                                                   "reg_lambda",
                                                                   "reg_alpha",
                                                                   "max_delta_step",
                                                                   "subsample",
                                                                   "colsample_bytree",
                                                                   "colsample_bylevel",
                                                                   "colsample_bynode",
                                                                   "scale_pos_weight",
                                                                   "base_score",
                                                                   "eval_metric",
                                                                   "max_cat_to_onehot",
                                                                   "max_cat_threshold",
                                                                   "early_stopping_rounds",
                                                                   "validation_fraction",
                                                                   "min_samples_split",
                                                                   "min_samples_leaf",
                                                                   "max_features",
                                                                   "max_samples",
                                                                   "min_impurity_decrease",
                                                                   "criterion",
                                                                   "bootstrap",
                                                                   "oob_score",
                                                                   "class_weight"});

// Those that differ from their defaults.
std::map<std::string, Bytes> later_parameters(const Params& params, ModelType type) {
  static const std::array defaults = {default_params(ModelType::boosting), default_params(ModelType::forest)};
  std::map<std::string, Bytes> values;
  for (const Parameter& parameter : parameters()) {
    if (!parameter.belongs_to(type) || std::ranges::count(first_parameters, parameter.name) > 0) continue;
    const auto bytes_in = [&](const Params& any) {
      ByteWriter writer;
      parameter.type.save(writer, any);
      return writer.take();
    };
    if (bytes_in(params) == bytes_in(defaults.at(static_cast<size_t>(type)))) continue;
    // An objective's number is its place in a table, which may change.
    const bool is_objective = parameter.name == "objective";
    values.emplace(parameter.name, is_objective
                                       ? pack(std::string(objective_of(*params.objective).facts.name))
                                       : bytes_in(params));
  }
  return values;
}

Params without_default_objective(Params params, Task task) {
  if (params.objective == objective_of(task).id) params.objective.reset();
  return params;
}

// Keys are stored, so what goes into one, and in which order, must stay as it is.
class KeyMaker {
 public:
  explicit KeyMaker(ModelType type = {}) : type_(type) {}

  template <class... Values>
  KeyMaker& add(const Values&... values) {
    (put(values), ...);
    return *this;
  }

  KeyMaker& add_unless_zero(unsigned value) { return value == 0 ? *this : add(value); }

  // Two scorers go by model.params, whatever the candidate has.
  KeyMaker& add_scorers_shapes(const Job& job, Task task) {
    for (const Scorer scorer : scorers_of(job, task)) {
      if (scorer == Scorer::neg_mean_tweedie_deviance) add(job.stated_params().tweedie_variance_power);
      if (scorer == Scorer::neg_mean_pinball_loss) add(job.stated_params().quantile_alpha);
    }
    return *this;
  }

  std::string key() {
    const Bytes bytes = writer_.take();
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void put(T value) {
    writer_.put(value);
  }
  void put(std::string_view text) { writer_.put(std::string(text)); }
  void put(Scorer scorer) { put(name_of(scorer)); }
  void put(EvalMetric metric) { put(name_of(metric)); }
  void put(const Amount& amount) { add(amount.kind, amount.number); }
  void put(const ClassWeight& weights) { add(weights.kind, weights.by_class); }
  void put(const Subset& subset) { add(subset.column, subset.value); }
  void put(const std::pair<std::string, double>& pair) { add(pair.first, pair.second); }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put(uint64_t{values.size()});
    for (const T& value : values) put(value);
  }

  // The first parameters go by position. Any later one follows by name, unless it has its default, so a key
  // stays what it was before that parameter came.
  void put(const Params& p) {
    add(p.n_estimators, p.max_depth, p.max_bin, p.random_state, p.learning_rate, p.max_leaves, p.grow_policy,
        p.min_child_weight, p.gamma, p.reg_lambda, p.reg_alpha, p.max_delta_step, p.subsample,
        p.colsample_bytree, p.colsample_bylevel, p.colsample_bynode, p.scale_pos_weight, p.base_score,
        p.eval_metrics, p.max_cat_to_onehot, p.max_cat_threshold, p.early_stopping_rounds,
        p.validation_fraction, p.min_samples_split, p.min_samples_leaf, p.max_features, p.max_samples,
        p.min_impurity_decrease, p.criterion, p.bootstrap, p.oob_score, p.class_weight);
    for (const auto& [name, value] : later_parameters(p, type_)) writer_.put(name, value);
  }

  ModelType type_;
  ByteWriter writer_;
};

// One spelling for each default, and nothing that only adds to the output.
Params essence_of(Params params, Task task) {
  const bool classes = has_classes(task);
  if (params.early_stopping_rounds > 0) {
    params.eval_metrics = {eval_metrics_of(params, task).back()};
  } else {
    params.eval_metrics.clear();
    params.validation_fraction = 0;
  }
  if (!params.max_features)
    params.max_features = classes ? Amount{Amount::Kind::sqrt} : Amount{Amount::Kind::fraction, 1};
  if (params.criterion == Impurity::by_task)
    params.criterion = classes ? Impurity::gini : Impurity::squared_error;
  params.oob_score = false;
  return without_default_objective(std::move(params), task);
}

// A sum over rows, so that it does not matter which rank has which.
uint64_t hash_column(Comm& comm, const Dataset& data, std::span<const float> values) {
  uint64_t sum = 0;
  uint64_t part_key = 0;
  for (const Part* part : {&data.train, &data.validation, &data.test}) {
    part_key = mix64(part_key + 1);
    for (const RowRun& run : part->runs) {
      for (int32_t i = 0; i < run.rows; ++i) {
        const float value = values[run.local_begin + i];
        if (std::isnan(value)) continue;
        sum += derive_key(derive_key(part_key, run.global_begin + i), bits_as<uint32_t>(value + 0.0F));
      }
    }
  }
  const std::vector<uint64_t> sums = all_gather_joined(comm, std::vector{sum});
  return std::accumulate(sums.begin(), sums.end(), uint64_t{0});
}

std::string folds_text(const Job& job, Task task) {
  if (!job.search) return "none";
  const CvSpec& cv = job.search->cv;
  if (cv.follows_rows) return "those that search.strategy: auto chooses";
  std::string text;
  switch (job.fold_kind(task)) {
    case FoldKind::validation:
      return "data.validation";
    case FoldKind::column:
      return "those of a column";
    case FoldKind::time:
      if (cv.test_size) text += ", each of " + number_text(*cv.test_size);
      if (cv.max_train_size) text += ", after at most " + number_text(*cv.max_train_size);
      return fmt::format("{} by time, with a gap of {}{}", cv.folds, number_text(cv.gap), text);
    case FoldKind::stratified:
      text = " stratified";
      break;
    case FoldKind::stratified_group:
      text = " stratified, of whole groups";
      break;
    case FoldKind::group:
      text = " of whole groups";
      break;
    default:
      break;
  }
  if (cv.shuffle) text += ", shuffled";
  if (cv.repeats > 1) text += fmt::format(", {} times", cv.repeats);
  return std::to_string(cv.folds) + text;
}

}  // namespace

Identity identity_of(const Job& job, const Dataset& data) {
  return {{{"numerics_version", std::to_string(numerics_version)},
           {"the data", data.content_digest},
           {"the folds", folds_text(job, data.schema.task)},
           {"data.test_size", job.data.test_size ? number_text(*job.data.test_size) : "none"},
           {"seed", std::to_string(job.seed)}},
          data.is_read_anew ? "the data" : ""};
}

FitKeys::FitKeys(Comm& comm, const Job& job, const BinnedTable& table, std::span<const FitGroup> groups)
    : task_(table.data().schema.task), revisions_(comm, job, table, groups) {
  const Dataset& data = table.data();
  const Schema& schema = data.schema;
  labels_key_ = KeyMaker().add("labels", schema.label_name, schema.subset, task_).key();
  labels_digest_ = KeyMaker().add(hash_column(comm, data, data.labels)).key();
  for (const std::vector<float>& numbers : data.value_numbers)
    numbers_digest_ = static_cast<unsigned>(derive_key(hash_column(comm, data, numbers), numbers_digest_));
  search_digest_ =
      KeyMaker()
          .add(labels_key_, labels_digest_, schema.classes, schema.positive_class, job.fold_kind(task_))
          .add_unless_zero(job.start ? static_cast<unsigned>(job.start->trees.size()) : 0)
          .add_unless_zero(job.is_auto() ? 1U << 31U : 0)
          .key();
}

std::string FitKeys::of_scores(const Job& job, const Params& params, int fold, double threshold) const {
  return KeyMaker(job.type)
      .add("scores", search_digest_, job.type, essence_of(params, task_), fold)
      .add(scorers_of(job, task_), job.search.value().return_train_score, threshold)
      .add_unless_zero(revisions_.of(params, fold))
      .add_scorers_shapes(job, task_)
      .add_unless_zero(numbers_of(params))
      .add_unless_zero(scores_halves(job) ? 1U << 31U : 0)
      .key();
}

std::string FitKeys::of_held_out(const Job& job, const Params& params, int fold) const {
  return "held out " + of_scores(job, params, fold, 0.5);
}

std::string FitKeys::of_trees(const Job& job, const FitGroup& group, int fold) const {
  // Fits that may run at the same time must differ in their keys, or one would discard the other's trees.
  Params params = without_default_objective(shared_part(group.params, job.type), task_);
  if (fold == all_rows) {
    // When the final fit stops has no bearing on its trees; that rows are set aside to watch has.
    params = essence_of(params, task_);
    params.early_stopping_rounds = std::min(params.early_stopping_rounds, 1);
    params.eval_metrics.clear();
  }
  KeyMaker maker(job.type);
  maker.add("trees", search_digest_, job.type, params, fold).add_unless_zero(numbers_of(params));
  if (!job.run.share_work) maker.add(group.milestones.front().candidate);
  for (const Variant& variant : group.variants) maker.add(variant.max_depth, variant.min_samples_split);
  return maker.add_unless_zero(revisions_.of(group.params, fold) & ~unsigned{follows_scorer}).key();
}

}  // namespace coppice
