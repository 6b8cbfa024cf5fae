#include "io/xgboost/xgboost_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "io/xgboost/xgboost_description.h"

namespace coppice {
namespace {

constexpr float largest = std::numeric_limits<float>::max();

float finite(float value) { return std::isnan(value) ? 0 : std::clamp(value, -largest, largest); }
int32_t finite(int32_t value) { return value; }

template <class Values, class Field>
XgboostJson list_of(const Values& values, const Field& field) {
  XgboostJson list = XgboostJson::array();
  for (const auto& value : values) list.push_back(finite(std::invoke(field, value)));
  return list;
}

// ---- One tree

// One output of one of our trees. Its leaves become value / divisor + shift.
struct Part {
  const Tree* tree = nullptr;
  int32_t output = 0;
  double divisor = 1;
  float shift = 0;
};

struct XgboostNode {
  int32_t left = -1;
  int32_t right = -1;
  int32_t parent = std::numeric_limits<int32_t>::max();
  int32_t feature = 0;
  int32_t default_left = 0;
  int32_t categorical = 0;
  float condition = 0;  // a leaf's value, or the first value that goes right
  float weight = 0;     // the mean of the leaves below
  float gain = 0;
  float cover = 0;
  std::vector<int32_t> right_categories;
};

// What a split needs to know of its feature.
struct FeatureFacts {
  bool missing_is_zero = false;
  const Categories* categories = nullptr;
};

// XGBoost takes no infinite threshold. So a split of all values from the missing ones is turned round, to
// send all values right. The values that share a code each have their own there, and whatever a split does
// not list goes left. So a split is also turned round rather than list them all.
bool is_turned(const Tree& tree, const TreeNode& node, const Categories* categories) {
  if (!node.categorical) return std::isinf(node.threshold) && node.threshold > 0;
  return std::ssize(categories->values) > categories->code_count &&
         tree.sets[node.set].has(categories->code_count - 1);
}

std::vector<int32_t> right_categories(const CodeSet& set, bool turned, const Categories& categories) {
  std::vector<int32_t> codes;
  for (int32_t code = 0; code < categories.code_count; ++code) {
    if (set.has(code) != turned) codes.push_back(code);
  }
  // XGBoost refuses an empty list, so it gets a code that no value has.
  if (codes.empty()) codes.push_back(static_cast<int32_t>(categories.values.size()));
  return codes;
}

// Nor does it take infinite values, so users clip those, and the largest floats must go the same way.
float first_value_right(const TreeNode& node, bool turned) {
  return turned ? -largest : std::nextafter(std::max(node.threshold, -largest), largest);
}

std::vector<XgboostNode> convert(const Part& part, std::span<const FeatureFacts> features) {
  const Tree& tree = *part.tree;
  std::vector<XgboostNode> nodes(tree.nodes.size());
  std::vector<int32_t> places(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const TreeNode& ours = tree.nodes[i];
    XgboostNode& node = nodes[places[i]];
    node.cover = tree.cover[i];
    node.gain = tree.gain[i];
    if (ours.is_leaf()) {
      const float value = tree.values[int64_t{ours.left} * tree.width + part.output - tree.first_output];
      node.condition = node.weight = static_cast<float>(value / part.divisor) + part.shift;
      continue;
    }
    const FeatureFacts& feature = features[ours.feature];
    const bool turned = is_turned(tree, ours, feature.categories);
    const bool absent_goes_left = feature.missing_is_zero ? 0 <= ours.threshold : ours.missing_left;
    node.left = ours.left;
    node.right = ours.left + 1;
    node.feature = ours.feature;
    node.default_left = absent_goes_left != turned ? 1 : 0;
    node.categorical = ours.categorical ? 1 : 0;
    if (ours.categorical) {
      node.right_categories = right_categories(tree.sets[ours.set], turned, *feature.categories);
    } else {
      node.condition = first_value_right(ours, turned);
    }
    places[node.left] = turned ? node.right : node.left;
    places[node.right] = turned ? node.left : node.right;
    nodes[node.left].parent = nodes[node.right].parent = places[i];
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->left < 0) continue;
    const XgboostNode& left = nodes[node->left];
    const XgboostNode& right = nodes[node->right];
    node->weight = std::lerp(left.weight, right.weight, right.cover / (left.cover + right.cover));
  }
  return nodes;
}

XgboostJson tree_json(const Part& part, size_t id, std::span<const FeatureFacts> features) {
  const std::vector<XgboostNode> nodes = convert(part, features);
  std::vector<int32_t> codes;
  std::vector<size_t> owners;
  std::vector<size_t> starts;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::vector<int32_t>& right = nodes[i].right_categories;
    if (right.empty()) continue;
    owners.push_back(i);
    starts.push_back(codes.size());
    sizes.push_back(right.size());
    codes.insert(codes.end(), right.begin(), right.end());
  }
  return {{"id", id},
          {"base_weights", list_of(nodes, &XgboostNode::weight)},
          {"categories", codes},
          {"categories_nodes", owners},
          {"categories_segments", starts},
          {"categories_sizes", sizes},
          {"default_left", list_of(nodes, &XgboostNode::default_left)},
          {"left_children", list_of(nodes, &XgboostNode::left)},
          {"loss_changes", list_of(nodes, &XgboostNode::gain)},
          {"parents", list_of(nodes, &XgboostNode::parent)},
          {"right_children", list_of(nodes, &XgboostNode::right)},
          {"split_conditions", list_of(nodes, &XgboostNode::condition)},
          {"split_indices", list_of(nodes, &XgboostNode::feature)},
          {"split_type", list_of(nodes, &XgboostNode::categorical)},
          {"sum_hessian", list_of(nodes, &XgboostNode::cover)},
          {"tree_param",
           {{"num_deleted", "0"},
            {"num_feature", std::to_string(features.size())},
            {"num_nodes", std::to_string(nodes.size())},
            {"size_leaf_vector", "1"}}}};
}

// ---- The ensemble

void check_rounds(const Model& model) {
  const int outputs = model.link().outputs();
  const int width = model.type == ModelType::forest ? outputs : 1;
  bool regular = !model.trees.empty() && std::ssize(model.trees) * width % outputs == 0;
  for (int64_t i = 0; regular && i < std::ssize(model.trees); ++i)
    regular = model.trees[i].width == width && model.trees[i].first_output == i * width % outputs;
  if (!regular)
    throw InputError(
        "the model's trees do not form whole rounds, so XGBoost cannot read it; run its job again");
}

// Otherwise base_score would go through a link, or be a list that older versions lack, or give way to a
// base_margin. The intercept then goes into the first round, where it gives the same margins.
bool has_own_base_score(const Model& model) {
  return model.type == ModelType::forest ||
         (objective_of(model.schema.task, model.objective).link == LinkKind::identity &&
          model.schema.outputs() == 1 && !model.schema.offset);
}

// XGBoost sums trees, and a forest is one round, grouped by output.
std::vector<Part> parts_of(const Model& model) {
  const int outputs = model.link().outputs();
  std::vector<Part> parts;
  if (model.type == ModelType::forest) {
    for (int32_t output = 0; output < outputs; ++output) {
      for (const Tree& tree : model.trees)
        parts.push_back({&tree, output, static_cast<double>(model.trees.size())});
    }
    return parts;
  }
  for (const Tree& tree : model.trees) {
    const bool shifts = !has_own_base_score(model) && std::ssize(parts) < outputs;
    parts.push_back({&tree, tree.first_output, 1, shifts ? model.intercept[tree.first_output] : 0});
  }
  return parts;
}

// Without the trees.
XgboostJson booster_json(const Model& model, std::span<const Part> parts, bool with_category_values) {
  const size_t parallel = model.type == ModelType::forest ? model.trees.size() : 1;
  std::vector<size_t> round_starts;
  for (size_t start = 0; start <= parts.size(); start += parallel * model.link().outputs())
    round_starts.push_back(start);
  return {{"name", "gbtree"},
          {"model",
           {{"cats", with_category_values ? xgboost_categories(model.schema) : xgboost_categories({})},
            {"gbtree_model_param",
             {{"num_parallel_tree", std::to_string(parallel)}, {"num_trees", std::to_string(parts.size())}}},
            {"iteration_indptr", round_starts},
            {"tree_info", list_of(parts, &Part::output)},
            {"trees", XgboostJson::array()}}}};
}

// A forest's probabilities are sums already, so to XGBoost it is a regression with a target for each output.
XgboostJson objective_json(const Model& model) {
  const Objective& objective = model.type == ModelType::forest
                                   ? objective_of(Task::regression)
                                   : objective_of(model.schema.task, model.objective);
  const std::string outputs = std::to_string(model.link().outputs());
  const bool is_by_class = objective.task == Task::multiclass;
  const auto of_zero_margin = static_cast<float>(is_by_class ? 0 : objective.predict(0));
  const float base_score = has_own_base_score(model) ? finite(model.intercept[0]) : of_zero_margin;
  XgboostJson params(model.objective_params);
  if (is_by_class) params["num_class"] = outputs;
  if (std::string_view(objective.facts.exported_section) == "reg_loss_param")
    params["scale_pos_weight"] = "1";
  const XgboostJson described = {{"name", objective.facts.exported_name},
                                 {objective.facts.exported_section, params}};
  return {{"learner_model_param",
           {{"base_score", XgboostJson(base_score).dump()},
            {"boost_from_average", "0"},
            {"num_class", is_by_class ? outputs : "0"},
            {"num_feature", std::to_string(model.schema.feature_names.size())},
            {"num_target", is_by_class ? "1" : outputs}}},
          {"objective", described}};
}

}  // namespace

void write_xgboost_json(const Model& model, bool with_category_values,
                        const std::function<void(std::string_view)>& write) {
  check_rounds(model);
  const std::vector<Part> parts = parts_of(model);
  const std::vector<XgboostFeature> features = xgboost_features(model);
  std::vector<FeatureFacts> facts;
  facts.reserve(features.size());
  for (const XgboostFeature& feature : features) facts.push_back({feature.missing_is_zero});
  for (const Categories& categories : model.schema.categories)
    facts[categories.feature].categories = &categories;
  XgboostJson learner = xgboost_description(model, features);
  learner.update(objective_json(model));
  learner["gradient_booster"] = booster_json(model, parts, with_category_values);
  const std::string rest = XgboostJson{{"version", {3, 2, 0}}, {"learner", learner}}.dump(
      -1, ' ', false, XgboostJson::error_handler_t::replace);

  // The trees go into the last list one at a time, since a forest's may not fit the memory together.
  const size_t trees_place = rest.rfind(']');
  write(std::string_view(rest).substr(0, trees_place));
  for (size_t id = 0; id < parts.size(); ++id)
    write((id > 0 ? "," : "") + tree_json(parts[id], id, facts).dump());
  write(std::string_view(rest).substr(trees_place));
}

}  // namespace coppice
