#include "io/xgboost/xgboost_features.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

constexpr float largest_float = std::numeric_limits<float>::max();
constexpr std::array<float, 3> stand_ins = {0, largest_float, -largest_float};

// By feature, a bit for each of those that some split sends another way than a missing value.
std::vector<uint8_t> unfit_stand_ins(const Model& model) {
  std::vector<uint8_t> unfit(model.schema.feature_names.size());
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree.nodes) {
      for (size_t i = 0; i < stand_ins.size() && !node.is_leaf(); ++i) {
        const bool goes_left = stand_ins[i] <= std::max(node.threshold, -largest_float);
        if (goes_left != node.missing_left) unfit[node.feature] |= 1U << i;
      }
    }
  }
  return unfit;
}

std::string allowed_by_xgboost(std::string_view name) {
  std::string allowed;
  while (!name.empty()) {
    const std::optional<Utf8Character> character = first_character(name);
    const std::string_view bytes = name.substr(0, character ? character->bytes : 1);
    const bool is_allowed =
        character && character->code >= U' ' && bytes.find_first_of("[]<") == std::string::npos;
    allowed += is_allowed ? bytes : "_";
    name.remove_prefix(bytes.size());
  }
  return allowed;
}

}  // namespace

float XgboostFeature::encode(float value) const {
  constexpr float largest = std::numeric_limits<float>::max();  // XGBoost refuses infinity
  if (!std::isnan(value)) return std::clamp(value, -largest, largest);
  if (missing) return *missing;
  throw InputError(
      "{} is missing in some row, which the export cannot tell from zero, as the model learnt from sparse "
      "rows in which it never was; fill it in, or use coppice predict",
      in_quotes(column));
}

std::vector<XgboostFeature> xgboost_features(const Model& model) {
  const Schema& schema = model.schema;
  std::vector<XgboostFeature> features;
  features.reserve(schema.feature_names.size());
  for (const std::string& name : schema.feature_names) features.push_back({name});
  for (const FeatureScale& scale : schema.inputs.scales) {
    if (scale.quantity == Quantity::duration) features[scale.feature].column += "_in_days";
    if (scale.origin != 0) features[scale.feature].column += "_from_origin";
  }
  if (schema.inputs.is_sparse) {
    const std::vector<uint8_t> unfit = unfit_stand_ins(model);
    for (size_t index = 0; index < features.size(); ++index) {
      const auto first_fit = static_cast<size_t>(std::countr_one(unfit[index]));
      XgboostFeature& feature = features[index];
      const bool has_stand_in = first_fit < stand_ins.size();
      feature.missing_is_zero =
          has_stand_in || !std::ranges::binary_search(schema.inputs.gapped, static_cast<int32_t>(index));
      if (!feature.missing_is_zero) {
        feature.column += "_with_zeros";
      } else if (first_fit > 0) {
        feature.missing = has_stand_in ? std::optional(stand_ins.at(first_fit)) : std::nullopt;
      }
    }
  }
  std::set<std::string> taken(schema.feature_names.begin(), schema.feature_names.end());
  const auto made_unique = [&](std::string changed, const std::string& before) {
    while (changed != before && !taken.insert(changed).second) changed += '_';
    return changed;
  };
  for (size_t index = 0; index < features.size(); ++index) {
    XgboostFeature& feature = features[index];
    feature.column = made_unique(feature.column, schema.feature_names[index]);
    feature.name = made_unique(allowed_by_xgboost(feature.column), feature.column);
  }
  return features;
}

}  // namespace coppice
