#include "config/param_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/serialize.h"
#include "base/text.h"
#include "config/json_shape.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

constexpr Range from_zero{.low = 0};
constexpr Range share{.low = 0, .high = 1, .includes_low = false};
constexpr Range proper_share{.low = 0, .high = 1, .includes_low = false, .includes_high = false};
constexpr double largest_int = std::numeric_limits<int>::max();

constexpr std::array<std::string_view, 3> criteria = {"gini", "entropy", "squared_error"};
constexpr std::array<std::string_view, 2> grow_policies = {"depthwise", "lossguide"};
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
                     return objectives()[field.choice(names, {"reg:logistic", "reg:squaredlogerror",
                                                              "reg:absoluteerror", "binary:logitraw"})]
                         .id;
                   });
}

std::vector<EvalMetric> read_eval_metrics(const Field& field) {
  std::vector<EvalMetric> metrics;
  if (field.is_null()) return metrics;
  for (const Field& item : field.items()) {
    const auto metric = static_cast<EvalMetric>(item.choice(eval_metric_names()));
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

std::vector<Parameter> make_table() {
  constexpr std::optional<ModelType> both;
  constexpr ModelType boosting = ModelType::boosting;
  constexpr ModelType forest = ModelType::forest;
  // clang-format off
  return {
      {"n_estimators", both, whole(&Params::n_estimators, {.low = 1}), {"100"},
       "Boosting rounds, or trees in the forest.", {"num_boost_round", "num_round"}},
      {"max_bin", both, whole(&Params::max_bin, {2, 256}), {"256"},
       "The most bins for a feature's values.", {"n_bins", "max_bins"}},
      {"random_state", both, random_state(), {"null", "the job's seed"},
       "Seeds the trees alone; test rows and folds follow `seed`.", {"seed", "random_seed"}},

      {"learning_rate", boosting, number(&Params::learning_rate, from_zero), {"0.3"},
       "Multiplies each tree's leaves.", {"eta"}},
      {"max_depth", boosting, whole(&Params::max_depth, from_zero), {"6"},
       "The depth of a tree; 0 is no limit."},
      {"max_leaves", boosting, whole(&Params::max_leaves, from_zero), {"0"},
       "The most leaves in a tree; 0 is no limit."},
      {"grow_policy", boosting, grow_policy(), {"depthwise"},
       "Under `max_leaves`, whether the shallowest node or the one of highest gain splits first."},
      {"min_child_weight", boosting, number(&Params::min_child_weight, from_zero), {"1"},
       "The least sum of hessians in a child."},
      {"gamma", boosting, number(&Params::gamma, from_zero), {"0"},
       "The least gain of a split.", {"min_split_loss"}},
      {"reg_lambda", boosting, number(&Params::reg_lambda, from_zero), {"1"},
       "The L2 penalty on leaves.", {"lambda"}},
      {"reg_alpha", boosting, number(&Params::reg_alpha, from_zero), {"0"},
       "The L1 penalty on leaves.", {"alpha"}},
      {"max_delta_step", boosting, number(&Params::max_delta_step, from_zero), {"0"},
       "The largest size of a leaf, before the learning rate; 0 is no limit."},
      {"subsample", boosting, number(&Params::subsample, share), {"1"},
       "The share of the rows drawn for each tree."},
      {"colsample_bytree", boosting, number(&Params::colsample_bytree, share), {"1"},
       "The share of the features drawn for each tree."},
      {"colsample_bylevel", boosting, number(&Params::colsample_bylevel, share), {"1"},
       "The share of the tree's features drawn for each level."},
      {"colsample_bynode", boosting, number(&Params::colsample_bynode, share), {"1"},
       "The share of the level's features drawn for each node."},
      {"scale_pos_weight", boosting, scale_pos_weight(), {"1"},
       "Multiplies the weight of positive rows. `balanced` is negatives over positives in the rows being "
       "fitted. Not for multiclass."},
      {"base_score", boosting, base_score(), {"null", "estimated from the labels"},
       "The prediction before the first tree; for a binary task, a probability in (0, 1)."},
      {"objective", boosting, objective(), {"null", "the task's", {Logistic::facts.name, Softmax::facts.name, SquaredError::facts.name}},
       "Chooses the task. `multi:softmax` and `reg:linear` mean the second and the third."},
      {"eval_metric", boosting,
       stored_in(&Params::eval_metrics, "one or a list of " + listed(eval_metric_names(), "and"),
                 json_shape::one_or_list(json_shape::one_of(eval_metric_names())), read_eval_metrics),
       {"null", "logloss, mlogloss or rmse", {"logloss", "mlogloss", "rmse"}},
       "What `history.csv` follows. Early stopping watches the last; without one, it watches the first of "
       "`search.scoring`, unless that scores predicted classes."},
      {"early_stopping_rounds", boosting, whole(&Params::early_stopping_rounds, from_zero), {"0"},
       "Stop when so many rounds have not improved `eval_metric`, and keep the best; 0 is never."},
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
      {"class_weight", forest,
       stored_in(&Params::class_weight, std::string(class_weights),
                 json_shape::either(json_shape::one_of(balancings), json_shape::map_of(json_shape::number(from_zero))),
                 read_class_weight),
       {"null"}, "Multiplies the weights of each class's rows."},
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
