// A candidate's parameters, typed. Their names, defaults and ranges are in the parameter table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/scorers.h"

namespace coppice {

enum class GrowPolicy : std::uint8_t { depthwise, lossguide };
inline constexpr std::array<std::string_view, 3> aft_noise_names = {"normal", "logistic", "extreme"};
enum class StatisticsLevel : std::uint8_t { none, single, pairs };

enum class Impurity : std::uint8_t { by_task, gini, entropy, squared_error };

// scikit-learn tells 1 (a count) from 1.0 (a share of the whole).
struct Amount {
  enum class Kind : std::uint8_t { count, fraction, sqrt, log2 };
  Kind kind = Kind::count;
  double number = 0;

  auto operator<=>(const Amount&) const = default;
};

struct ClassWeight {
  enum class Kind : std::uint8_t { none, balanced, balanced_subsample, listed };
  Kind kind = Kind::none;
  std::vector<std::pair<std::string, double>> by_class;  // classes as the job spells them

  auto operator<=>(const ClassWeight&) const = default;

  void serialize(auto& archive) { archive(kind, by_class); }
};

// A feature as a constraint names it.
struct FeatureName {
  std::string name;
  int position = -1;  // if the name is a whole number

  auto operator<=>(const FeatureName&) const = default;

  void serialize(auto& archive) { archive(name, position); }
};

struct MonotoneConstraints {
  std::vector<std::int8_t> by_position;
  std::vector<std::pair<FeatureName, std::int8_t>> by_name;

  auto operator<=>(const MonotoneConstraints&) const = default;

  void serialize(auto& archive) { archive(by_position, by_name); }
};

class ByteReader;
class ByteWriter;

struct Params {
  int n_estimators = 0;
  int max_depth = 0;  // 0: no limit
  int max_bin = 0;
  std::uint64_t random_state = 0;  // the job's seed unless it is set
  StatisticsLevel category_statistics = StatisticsLevel::none;

  // Boosting
  std::optional<ObjectiveId> objective;  // none: the task's default
  double learning_rate = 0;
  int max_leaves = 0;  // 0: no limit
  GrowPolicy grow_policy = GrowPolicy::depthwise;
  double min_child_weight = 0;
  double gamma = 0;
  double reg_lambda = 0;
  double reg_alpha = 0;
  double max_delta_step = 0;
  double subsample = 0;
  double colsample_bytree = 0;
  double colsample_bylevel = 0;
  double colsample_bynode = 0;
  std::optional<double> scale_pos_weight;  // none: balanced
  std::optional<double> base_score;
  std::vector<EvalMetric> eval_metrics;  // empty: the task's usual one
  int max_cat_to_onehot = 0;
  int max_cat_threshold = 0;
  int early_stopping_rounds = 0;  // 0: never
  double validation_fraction = 0;
  int min_child_samples = 0;
  int bagging_freq = 1;
  double tweedie_variance_power = 1.5;
  double huber_slope = 0;
  std::vector<double> quantile_alpha;  // ascending
  AftNoise aft_loss_distribution = AftNoise::normal;
  double aft_loss_distribution_scale = 0;
  MonotoneConstraints monotone_constraints;
  std::vector<std::vector<FeatureName>> interaction_constraints;

  // Forests
  Amount min_samples_split;
  Amount min_samples_leaf;
  std::optional<Amount> max_features;  // none: sqrt for classes, all for regression
  std::optional<Amount> max_samples;
  double min_impurity_decrease = 0;
  Impurity criterion = Impurity::by_task;
  bool bootstrap = false;
  bool oob_score = false;

  ClassWeight class_weight;  // of both

  auto operator<=>(const Params&) const = default;

  void save(ByteWriter& writer) const;
  void load(ByteReader& reader);
};

}  // namespace coppice
