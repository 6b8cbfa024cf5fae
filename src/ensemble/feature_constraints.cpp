#include "ensemble/feature_constraints.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

// A name wins over a position.
int32_t feature_named(const Schema& schema, const FeatureName& wanted, std::string_view key) {
  const std::vector<std::string>& names = schema.feature_names;
  if (const auto found = std::ranges::find(names, wanted.name); found != names.end())
    return static_cast<int32_t>(found - names.begin());
  if (wanted.position >= 0 && wanted.position < std::ssize(names)) return wanted.position;
  throw InputError("{} names {}, which is not one of the {}, from {} to {}", key, in_quotes(wanted.name),
                   count_text(std::ssize(names), "feature"), in_quotes(names.front()),
                   in_quotes(names.back()));
}

std::vector<int8_t> directions_of(const Schema& schema, const MonotoneConstraints& monotone) {
  std::vector<int8_t> directions = monotone.by_position;
  if (!directions.empty() && directions.size() != schema.input_names().size()) {
    throw InputError("monotone_constraints lists {}, but there are {}; give one for each, or a map by name",
                     count_text(std::ssize(directions), "direction"),
                     count_text(std::ssize(schema.input_names()), "feature"));
  }
  directions.resize(schema.feature_names.size());
  for (const auto& [feature, direction] : monotone.by_name)
    directions[feature_named(schema, feature, "monotone_constraints")] = direction;
  for (const Categories& categories : schema.categories) {
    if (directions[categories.feature] == 0) continue;
    throw InputError(
        "monotone_constraints has {}, whose categories have no order; leave it out, or give it as numbers",
        in_quotes(schema.feature_names[categories.feature]));
  }
  return std::ranges::any_of(directions, std::identity()) ? directions : std::vector<int8_t>();
}

}  // namespace

std::shared_ptr<const FeatureConstraints> constraints_of(const Schema& schema, const Params& params) {
  FeatureConstraints constraints;
  if (params.monotone_constraints != MonotoneConstraints())
    constraints.directions = directions_of(schema, params.monotone_constraints);
  for (const std::vector<FeatureName>& names : params.interaction_constraints) {
    std::vector<int32_t>& features = constraints.interactions.emplace_back();
    for (const FeatureName& name : names)
      features.push_back(feature_named(schema, name, "interaction_constraints"));
    std::ranges::sort(features);
  }
  if (constraints.directions.empty() && constraints.interactions.empty()) return nullptr;
  return std::make_shared<const FeatureConstraints>(std::move(constraints));
}

void check_monotone(const Model& start, std::span<const int8_t> directions) {
  for (const Tree& tree : start.trees) {
    std::vector<Bounds> spans(tree.nodes.size());  // of the leaves below
    for (size_t at = spans.size(); at-- > 0;) {
      const TreeNode& node = tree.nodes[at];
      if (node.is_leaf()) {
        spans[at].lowest = spans[at].highest = tree.values[node.left];
        continue;
      }
      const int lower = directions[node.feature] < 0 ? 1 : 0;
      const Bounds low = spans[node.left + lower];
      const Bounds high = spans[node.left + 1 - lower];
      if (directions[node.feature] != 0 && low.highest > high.lowest) {
        throw InputError(
            "model.init_from was not trained with the monotone constraint on {}, and more trees cannot undo "
            "that; "
            "train anew, or leave the constraint out",
            in_quotes(start.schema.feature_names[node.feature]));
      }
      spans[at].lowest = std::min(low.lowest, high.lowest);
      spans[at].highest = std::max(low.highest, high.highest);
    }
  }
}

void make_monotone(Tree& tree, std::span<const int8_t> directions) {
  std::vector<double> means(tree.nodes.size());
  for (size_t at = means.size(); at-- > 0;) {
    const int32_t left = tree.nodes[at].left;
    means[at] = tree.nodes[at].feature < 0
                    ? tree.values[left]
                    : std::lerp(means[left], means[left + 1],
                                tree.cover[left + 1] / (double{tree.cover[left]} + tree.cover[left + 1]));
  }
  std::vector<Bounds> bounds(means.size());
  for (size_t at = 0; at < means.size(); ++at) {
    const TreeNode& node = tree.nodes[at];
    const auto within = [&](size_t index) {
      return std::clamp(means[index], bounds[at].lowest, bounds[at].highest);
    };
    if (node.feature < 0) {
      tree.values[node.left] = static_cast<float>(within(at));
      continue;
    }
    bounds[node.left] = bounds[node.left + 1] = bounds[at];
    if (directions[node.feature] == 0) continue;
    const int lower = directions[node.feature] > 0 ? 0 : 1;
    bounds[node.left + lower].highest = bounds[node.left + 1 - lower].lowest =
        (within(node.left) + within(node.left + 1)) / 2;
  }
}

}  // namespace coppice
