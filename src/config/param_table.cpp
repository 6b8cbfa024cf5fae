#include "config/param_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/serialize.h"
#include "base/text.h"
#include "config/json_shape.h"
#include "config/yaml_reader.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

constexpr Range from_zero{.low = 0};
constexpr Range share{.low = 0, .high = 1, .includes_low = false};
constexpr Range proper_share{.low = 0, .high = 1, .includes_low = false, .includes_high = false};
constexpr double largest_int = std::numeric_limits<int>::max();

constexpr std::array<std::string_view, 3> criteria = {"gini", "entropy", "squared_error"};
constexpr std::array<std::string_view, 2> grow_policies = {"depthwise", "lossguide"};
constexpr std::array<std::string_view, 3> statistics_levels = {"none", "single", "pairs"};
constexpr std::array<std::string_view, 2> balancings = {"balanced", "balanced_subsample"};

template <class Member, class Read>
ParameterType stored_in(Member Params::* member, std::string accepts, std::string shape, const Read& read) {
  return {std::move(accepts),
          [=](const Field& field) -> Setter {
            return [member, value = Member(read(field))](Params& params) { params.*member = value; };
          },
          std::move(shape), [=](ByteWriter& writer, const Params& params) { writer.put(params.*member); },
          [=](ByteReader& reader, Params& params) { reader(params.*member); }};
}

ParameterType number(double Params::* member, Range range) {
  return stored_in(member, range.text("a number"), json_shape::number(range),
                   [=](const Field& field) { return field.number(range); });
}

int read_int(const Field& field, const Range& range) {
  const std::int64_t value = field.whole(range);
  if (static_cast<double>(value) > largest_int) field.expected("less than 2^31");
  return static_cast<int>(value);
}

ParameterType whole(int Params::* member, Range range) {
  return stored_in(member, range.text("a whole number"), json_shape::whole(range),
                   [=](const Field& field) { return read_int(field, range); });
}

ParameterType flag(bool Params::* member) {
  return stored_in(member, "true or false", json_shape::flag,
                   [](const Field& field) { return field.boolean(); });
}

ParameterType with_null_as_a_value(ParameterType type) {
  type.null_is_a_value = true;
  return type;
}

// scikit-learn's rule: 2 is a count, and 0.5 and 1.0 are shares.
struct AmountRule {
  double least_count = 1;
  Range shares;
  std::string_view others;

  std::string text() const {
    return fmt::format("a count >= {}, or {}{}", least_count, shares.text("a share"), others);
  }

  std::string shape() const {
    return json_shape::either(json_shape::whole({.low = least_count}), json_shape::number(shares));
  }

  Amount read(const Field& field) const {
    const double number = field.value.number;
    if (field.value.is(Kind::integer) && number >= least_count) return {Amount::Kind::count, number};
    if (field.value.is(Kind::real) && shares.has(number)) return {Amount::Kind::fraction, number};
    field.expected(text() + " (a count has no decimal point, and a share has one)");
  }
};

ParameterType amount(Amount Params::* member, const AmountRule& rule) {
  return stored_in(member, rule.text(), rule.shape(), [=](const Field& field) { return rule.read(field); });
}

ParameterType max_features() {
  static constexpr AmountRule rule{1, share, ", or sqrt or log2"};
  const auto read = [](const Field& field) -> std::optional<Amount> {
    if (field.is_null()) return Amount{Amount::Kind::fraction, 1};
    if (field.value.text == "auto") return std::nullopt;
    if (field.value.text == "sqrt") return Amount{Amount::Kind::sqrt};
    if (field.value.text == "log2") return Amount{Amount::Kind::log2};
    return rule.read(field);
  };
  return with_null_as_a_value(
      stored_in(&Params::max_features, rule.text(),
                json_shape::either(json_shape::one_of(Names{"sqrt", "log2", "auto"}), rule.shape()), read));
}

ParameterType max_samples() {
  static constexpr AmountRule rule{1, share};
  return stored_in(&Params::max_samples, rule.text(), rule.shape(),
                   [](const Field& field) -> std::optional<Amount> {
                     if (field.is_null()) return std::nullopt;
                     return rule.read(field);
                   });
}

ParameterType forest_depth() {
  static constexpr std::string_view accepts = "a whole number >= 1, or null for no limit";
  return stored_in(&Params::max_depth, std::string(accepts), json_shape::whole({.low = 1}),
                   [](const Field& field) {
                     if (field.is_null()) return 0;
                     if (field.value.number < 1) field.expected(accepts);
                     return read_int(field, {.low = 1});
                   });
}

ParameterType random_state() {
  return stored_in(&Params::random_state, from_zero.text("a whole number"), json_shape::whole(from_zero),
                   [](const Field& field) { return static_cast<std::uint64_t>(field.whole(from_zero)); });
}

ParameterType grow_policy() {
  return stored_in(&Params::grow_policy, listed(grow_policies), json_shape::one_of(grow_policies),
                   [](const Field& field) { return static_cast<GrowPolicy>(field.choice(grow_policies)); });
}

ParameterType scale_pos_weight() {
  static constexpr std::string_view accepts = "a number > 0, or balanced";
  const auto read = [](const Field& field) -> std::optional<double> {
    if (field.value.text == "balanced") return std::nullopt;
    if (!(field.value.number > 0)) field.expected(accepts);
    return field.number(from_zero);
  };
  return stored_in(&Params::scale_pos_weight, std::string(accepts),
                   json_shape::either(json_shape::number({.low = 0, .includes_low = false}),
                                      json_shape::one_of(Names{"balanced"})),
                   read);
}

ParameterType base_score() {
  return stored_in(&Params::base_score, "a number", json_shape::any_number,
                   [](const Field& field) -> std::optional<double> {
                     if (field.is_null()) return std::nullopt;
                     return field.number({});
                   });
}

ParameterType objective() {
  Names names;
  for (const Objective& each : objectives()) names.emplace_back(each.facts.name);
  return stored_in(&Params::objective, listed(names), json_shape::suggesting(names),
                   [names](const Field& field) -> std::optional<ObjectiveId> {
                     if (field.is_null()) return std::nullopt;
                     if (const Objective* found = find_objective(field.value.text)) return found->id;
                     return objectives()[field.choice(names, {"reg:squaredlogerror", "binary:logitraw",
                                                              "binary:hinge", "survival:cox", "rank:map"})]
                         .id;
                   });
}

std::vector<EvalMetric> read_eval_metrics(const Field& field) {
  std::vector<EvalMetric> metrics;
  if (field.is_null()) return metrics;
  for (const Field& item : field.items()) {
    const auto found = find_eval_metric(item.text());
    if (!found) item.expected(fmt::format("a metric; {}", suggestion(item.text(), eval_metric_names())));
    const EvalMetric metric = *found;
    if (std::ranges::count(metrics, metric) > 0) {
      item.refuse(fmt::format("lists {} twice; keep one", name_of(metric)));
    }
    metrics.push_back(metric);
  }
  return metrics;
}

// The numbers are cuML's.
Impurity read_criterion(const Field& field) {
  const std::string& name = field.value.text;
  if (field.is_null()) return Impurity::by_task;
  if (name == "0") return Impurity::gini;
  if (name == "1" || name == "log_loss") return Impurity::entropy;
  if (name == "2" || name == "mse") return Impurity::squared_error;
  constexpr std::array impurities = {Impurity::gini, Impurity::entropy, Impurity::squared_error};
  return impurities.at(field.choice(criteria, {"absolute_error", "friedman_mse", "poisson"}));
}

constexpr std::string_view class_weights = "balanced, balanced_subsample, or a map from class to weight";

ClassWeight read_class_weight(const Field& field) {
  using WeightKind = ClassWeight::Kind;
  if (field.is_null()) return {};
  if (field.value.is(Kind::text)) {
    return {field.choice(balancings) == 0 ? WeightKind::balanced : WeightKind::balanced_subsample};
  }
  if (!field.value.is(Kind::map)) field.expected(class_weights);
  ClassWeight weights{field.value.entries.empty() ? WeightKind::none : WeightKind::listed};
  for (const auto& [name, weight] : field.value.entries) {
    const std::string key = fmt::format("{} of class {}", field.key, in_quotes(name.text));
    weights.by_class.emplace_back(Field{name, field.key}.text(), Field{weight, key}.number(from_zero));
  }
  std::ranges::sort(weights.by_class);
  return weights;
}

// Its default depends on other parameters, so the table has null for it.
ParameterType whole_or(int Params::* member, int usual, Range range) {
  return stored_in(
      member, from_zero.text("a whole number"), json_shape::whole(range),
      [=](const Field& field) { return field.is_null() ? usual : std::max(0, read_int(field, range)); });
}

std::vector<double> read_quantiles(const Field& field) {
  std::vector<double> alphas;
  for (const Field& item : field.items()) alphas.push_back(item.number(proper_share));
  std::ranges::sort(alphas);
  if (alphas.empty() || std::ranges::adjacent_find(alphas) != alphas.end())
    field.expected("a quantile, or a list of different ones");
  return alphas;
}

// XGBoost also takes its constraints as text.
Field parsed_if_text(const Field& field) {
  if (!field.value.is(Kind::text)) return field;
  std::string text = field.value.text;
  std::ranges::replace(text, '(', '[');
  std::ranges::replace(text, ')', ']');
  return {read_yaml(text, field.value.place), field.key};
}

FeatureName read_feature_name(const Field& field) {
  const Value number = plain_scalar(field.text());
  const bool is_position = number.is(Kind::integer) && number.whole >= 0 && number.number <= largest_int;
  return {field.text(), is_position ? static_cast<int>(number.whole) : -1};
}

constexpr std::string_view directions =
    "a map from feature to 1 or -1, or a list of 1, 0 and -1 with an entry for each feature";

MonotoneConstraints read_monotone(const Field& given) {
  const Field field = parsed_if_text(given);
  if (!field.is_null() && !field.value.is_collection()) given.expected(directions);
  const auto direction = [&](const Value& value) {
    return static_cast<std::int8_t>(Field{value, field.key}.whole({-1, 1}));
  };
  MonotoneConstraints constraints;
  for (const Value& item : field.value.items) constraints.by_position.push_back(direction(item));
  for (const auto& [name, value] : field.value.entries)
    constraints.by_name.emplace_back(read_feature_name({name, field.key}), direction(value));
  std::ranges::sort(constraints.by_name);
  return constraints;
}

constexpr std::string_view feature_lists = "a list of lists of features, by name or by position from 0";

std::vector<std::vector<FeatureName>> read_interactions(const Field& given) {
  const Field field = parsed_if_text(given);
  std::vector<std::vector<FeatureName>> lists;
  if (field.is_null()) return lists;
  for (const Field& list : field.items()) {
    if (!list.value.is(Kind::list)) given.expected(feature_lists);
    std::ranges::transform(list.items(), std::back_inserter(lists.emplace_back()), read_feature_name);
  }
  return lists;
}

std::vector<Parameter> make_table() {
  constexpr std::optional<ModelType> both;
  constexpr ModelType boosting = ModelType::boosting;
  constexpr ModelType forest = ModelType::forest;
  // clang-format off
  return {
      {"n_estimators", both, whole(&Params::n_estimators, {.low = 1}), {"100"},
       "Boosting rounds, or trees in the forest.", {"num_boost_round", "num_round", "num_iterations"}},
      {"max_bin", both, whole(&Params::max_bin, {2, 256}), {"256"},
       "The most bins for a feature's values.", {"n_bins", "max_bins"}},
      {"random_state", both, random_state(), {"null", "the job's seed"},
       "Seeds the trees alone; test rows and folds follow `seed`.", {"seed", "random_seed"}},

      {"category_statistics", both,
       stored_in(&Params::category_statistics, listed(statistics_levels), json_shape::one_of(statistics_levels),
                 [](const Field& field) { return static_cast<StatisticsLevel>(field.is_null() ? 0 : field.choice(statistics_levels)); }),
       {"none"}, "Adds features: the count and the mean label of each category or, with `pairs`, also of each pair."},
      {"learning_rate", boosting, number(&Params::learning_rate, from_zero), {"0.3"},
       "Multiplies each tree's leaves.", {"eta", "shrinkage_rate"}},
      {"max_depth", boosting, whole_or(&Params::max_depth, 6, {.low = -1}), {"null", "6", {"6", "6", "6", "6", "6"}},
       "The depth of a tree; 0, or LightGBM's -1, is no limit."},
      {"max_leaves", boosting, whole(&Params::max_leaves, from_zero), {"0"},
       "The most leaves in a tree; 0 is no limit. Under LightGBM's names for it, the policy is `lossguide` and the "
       "depth has no limit, unless you set those.", {"num_leaves", "num_leaf"}},
      {"grow_policy", boosting, grow_policy(), {"depthwise"},
       "Under `max_leaves`, whether the shallowest node or the one of highest gain splits first."},
      {"min_child_weight", boosting, number(&Params::min_child_weight, from_zero), {"1"},
       "The least sum of hessians in a child.", {"min_sum_hessian_in_leaf"}},
      {"min_child_samples", boosting, whole(&Params::min_child_samples, from_zero), {"0"},
       "The fewest rows in a child, reckoned as in LightGBM from its share of the node's hessian.", {"min_data_in_leaf"}},
      {"gamma", boosting, number(&Params::gamma, from_zero), {"0"},
       "The least gain of a split.", {"min_split_loss", "min_split_gain", "min_gain_to_split"}},
      {"reg_lambda", boosting, number(&Params::reg_lambda, from_zero), {"1"},
       "The L2 penalty on leaves.", {"lambda", "lambda_l2"}},
      {"reg_alpha", boosting, number(&Params::reg_alpha, from_zero), {"0"},
       "The L1 penalty on leaves.", {"alpha", "lambda_l1"}},
      {"max_delta_step", boosting, number(&Params::max_delta_step, from_zero), {"0"},
       "The largest size of a leaf, before the learning rate; 0 is no limit, or 0.7 for `count:poisson`."},
      {"subsample", boosting, number(&Params::subsample, share), {"1"},
       "The share of the rows drawn for each tree.", {"bagging_fraction"}},
      {"bagging_freq", boosting, whole_or(&Params::bagging_freq, 1, from_zero),
       {"null", "1, or 0 beside bagging_fraction", {"1", "1", "1", "1", "1"}},
       "The rows are drawn anew after so many rounds. With 0, `subsample` has no effect.", {"subsample_freq"}},
      {"colsample_bytree", boosting, number(&Params::colsample_bytree, share), {"1"},
       "The share of the features drawn for each tree.", {"feature_fraction"}},
      {"colsample_bylevel", boosting, number(&Params::colsample_bylevel, share), {"1"},
       "The share of the tree's features drawn for each level."},
      {"colsample_bynode", boosting, number(&Params::colsample_bynode, share), {"1"},
       "The share of the level's features drawn for each node.", {"feature_fraction_bynode"}},
      {"scale_pos_weight", boosting, scale_pos_weight(), {"1"},
       "Multiplies the weight of positive rows. `balanced` is negatives over positives in the rows being "
       "fitted. Not for multiclass."},
      {"base_score", boosting, base_score(), {"null", "estimated from the labels"},
       "The prediction before the first tree; for a binary task, a probability in (0, 1)."},
      {"objective", boosting, objective(), {"null", "the task's", {Logistic::facts.name, Softmax::facts.name, SquaredError::facts.name,
                                                    RankByNdcg::facts.name, SurvivalTime::facts.name}},
       "The loss, which also chooses the task. LightGBM's names work too."},
      {"tweedie_variance_power", boosting, number(&Params::tweedie_variance_power, {1, 2, true, false}), {"1.5"},
       "For `reg:tweedie`: near 1 it is like Poisson, and near 2 like gamma."},
      {"huber_slope", boosting, number(&Params::huber_slope, {.low = 1e-30}), {"1"},
       "For `reg:pseudohubererror`: the residual at which the loss turns from squared to absolute."},
      {"quantile_alpha", boosting,
       stored_in(&Params::quantile_alpha, "a number in (0, 1), or a list of them",
                 json_shape::one_or_list(json_shape::number(proper_share)), read_quantiles), {"0.5"},
       "For `reg:quantileerror`: the quantile to predict. A list gives a prediction for each."},
      {"aft_loss_distribution", boosting,
       stored_in(&Params::aft_loss_distribution, listed(aft_noise_names), json_shape::one_of(aft_noise_names),
                 [](const Field& field) { return static_cast<AftNoise>(field.choice(aft_noise_names)); }), {"normal"},
       "For `survival:aft`: the noise on a time's logarithm."},
      {"aft_loss_distribution_scale", boosting, number(&Params::aft_loss_distribution_scale, {.low = 1e-6}), {"1"},
       "The size of that noise."},
      {"monotone_constraints", boosting,
       stored_in(&Params::monotone_constraints, std::string(directions), R"({"type": ["object", "array", "string"]})", read_monotone),
       {"null"}, "The prediction never falls, for 1, or never rises, for -1, as that feature grows."},
      {"interaction_constraints", boosting,
       stored_in(&Params::interaction_constraints, std::string(feature_lists), R"({"type": ["array", "string"]})", read_interactions),
       {"null"}, "A path through a tree stays within one list."},
      {"eval_metric", boosting,
       stored_in(&Params::eval_metrics, "one or a list of " + listed(eval_metric_names(), "and"),
                 json_shape::one_or_list(json_shape::suggesting(eval_metric_names())), read_eval_metrics),
       {"null", "the objective's", {"logloss", "mlogloss", "rmse"}},
       "What `history.csv` follows. Early stopping watches the last; without one, it watches the first of "
       "`search.scoring`, unless that scores predicted classes.", {"metric"}},
      {"early_stopping_rounds", boosting, whole(&Params::early_stopping_rounds, from_zero), {"0"},
       "Stop when so many rounds have not improved `eval_metric`, and keep the best; 0 is never.", {"early_stopping_round"}},
      {"validation_fraction", boosting, number(&Params::validation_fraction, proper_share), {"0.1"},
       "The share of a fit's rows that early stopping watches, when there is no `data.validation`."},
      {"max_cat_to_onehot", boosting, whole(&Params::max_cat_to_onehot, {.low = 1}), {"4"},
       "A feature with fewer categories than this splits one from the rest; others split by a sorted partition."},
      {"max_cat_threshold", boosting, whole(&Params::max_cat_threshold, {.low = 1}), {"64"},
       "A sorted partition takes fewer categories than this."},

      {"max_depth", forest, forest_depth(), {"null"},
       "The depth of a tree."},
      {"min_samples_split", forest, amount(&Params::min_samples_split, {2, share}), {"2"},
       "The fewest distinct rows in a node that is split."},
      {"min_samples_leaf", forest, amount(&Params::min_samples_leaf, {1, proper_share}), {"1"},
       "The fewest distinct rows in a leaf."},
      {"max_features", forest, max_features(),
       {"auto", "sqrt for classes, 1.0 for regression", {"sqrt", "sqrt", "1.0"}},
       "The features drawn for each node: `1` is one of them, and `1.0` or null is all."},
      {"min_impurity_decrease", forest, number(&Params::min_impurity_decrease, from_zero), {"0"},
       "The least decrease of impurity, weighted by the node's share of the rows, that a split must give."},
      {"criterion", forest,
       stored_in(&Params::criterion, listed(criteria), json_shape::suggesting(criteria), read_criterion),
       {"null", "gini for classes, else squared_error", {"gini", "gini", "squared_error"}},
       "The impurity. `log_loss` and `mse` mean the second and the third.", {"split_criterion"}},
      {"bootstrap", forest, flag(&Params::bootstrap), {"true"},
       "Whether each tree draws its rows with replacement."},
      {"max_samples", forest, max_samples(), {"null", "as many as there are rows"},
       "The mean number of draws for each tree. Needs `bootstrap`."},
      {"class_weight", both,
       stored_in(&Params::class_weight, std::string(class_weights),
                 json_shape::either(json_shape::one_of(balancings), json_shape::map_of(json_shape::number(from_zero))),
                 read_class_weight),
       {"null"}, "Multiplies the weights of each class's rows. `balanced_subsample` is for forests."},
      {"oob_score", forest, flag(&Params::oob_score), {"false"},
       "Score each row of the final fit with the trees that did not draw it. Needs `bootstrap`."},
  };
  // clang-format on
}

}  // namespace

std::span<const Parameter> parameters() {
  static const std::vector<Parameter> table = make_table();
  return table;
}

const Parameter* find_parameter(std::string_view name, ModelType model) {
  for (const Parameter& parameter : parameters()) {
    const bool matches = parameter.name == name || std::ranges::count(parameter.aliases, name) > 0;
    if (matches && parameter.belongs_to(model)) return &parameter;
  }
  return nullptr;
}

Params default_params(ModelType model) {
  Params params{.scale_pos_weight = 1};  // in a forest too, where none would read as "balanced"
  for (const Parameter& parameter : parameters()) {
    if (parameter.belongs_to(model)) default_setter(parameter, 0)(params);
  }
  return params;
}

Setter default_setter(const Parameter& parameter, std::uint64_t seed) {
  if (parameter.name == "random_state") return [seed](Params& params) { params.random_state = seed; };
  return parameter.type.read({plain_scalar(parameter.fallback.value), std::string(parameter.name)});
}

void Params::save(ByteWriter& writer) const {
  for (const Parameter& parameter : parameters()) parameter.type.save(writer, *this);
}

void Params::load(ByteReader& reader) {
  for (const Parameter& parameter : parameters()) parameter.type.load(reader, *this);
}

}  // namespace coppice
