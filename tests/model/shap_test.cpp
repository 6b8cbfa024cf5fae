#include "model/shap.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <bit>
#include <numeric>

#include "model/importance.h"
#include "model/predictor.h"
#include "sample_models.h"

namespace coppice {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::FloatNear;
using testing::Pointwise;

// Covers that add up, and leaves that are often zero, as a forest's are.
Model covered_model(const RandomShape& shape, std::mt19937& random) {
  Model model = random_model(shape, random);
  for (Tree& tree : model.trees) {
    for (float& value : tree.values) value = random() % 2 == 0 ? value : 0;
    for (size_t i = tree.nodes.size(); i-- > 0;) {
      const int32_t left = tree.nodes[i].left;
      tree.cover[i] = tree.nodes[i].is_leaf() ? static_cast<float>(1 << random() % 12)
                                              : tree.cover[left] + tree.cover[left + 1];
    }
  }
  return model;
}

// The tree's mean output when only the features in `known` are.
double expected(const Tree& tree, int32_t index, int output, const float* row, unsigned known) {
  const TreeNode& node = tree.nodes[index];
  if (node.is_leaf()) return tree.values[node.left * tree.width + output];
  const auto below = [&](int32_t child) { return expected(tree, child, output, row, known); };
  if ((known >> node.feature & 1U) != 0) return below(child_for(tree, node, row[node.feature]));
  return (tree.cover[node.left] * below(node.left) + tree.cover[node.left + 1] * below(node.left + 1)) /
         tree.cover[index];
}

// Shapley's definition, over every subset of the features.
void append_by_definition(const Model& model, int output, const float* row, std::vector<float>& values) {
  const auto features = static_cast<int>(model.schema.feature_names.size());
  std::vector<double> worth(size_t{1} << features, model.intercept[output]);
  for (const Tree& tree : model.trees) {
    const int k = output - tree.first_output;
    for (unsigned known = 0; k >= 0 && k < tree.width && known < worth.size(); ++known)
      worth[known] += expected(tree, 0, k, row, known) / model.link().trees;
  }
  for (int feature = 0; feature < features; ++feature) {
    double value = 0;
    for (unsigned known = 0; known < worth.size(); ++known) {
      if ((known >> feature & 1U) != 0) continue;
      const int size = std::popcount(known);
      value += std::tgamma(size + 1) * std::tgamma(features - size) / std::tgamma(features + 1) *
               (worth[known | 1U << feature] - worth[known]);
    }
    values.push_back(static_cast<float>(value));
  }
  values.push_back(static_cast<float>(worth[0]));
}

TEST(Shap, EqualsShapleysDefinition) {
  std::mt19937 random(1);
  for (const RandomShape& shape :
       {RandomShape{.trees = 3, .most_nodes = 60}, RandomShape{.features = 1, .most_nodes = 20},
        RandomShape{.most_nodes = 1},
        RandomShape{.outputs = 3, .trees = 6, .most_nodes = 30, .categorical = 2},
        RandomShape{.type = ModelType::forest, .features = 7, .trees = 2, .categorical = 3},
        RandomShape{.type = ModelType::forest, .features = 4, .outputs = 3, .trees = 3, .most_nodes = 50}}) {
    const Model model = covered_model(shape, random);
    const std::vector<float> rows = random_rows(shape, 11, random);
    std::vector<float> values;
    for (size_t at = 0; at < rows.size(); at += shape.features) {
      for (int output = 0; output < shape.outputs; ++output)
        append_by_definition(model, output, &rows[at], values);
    }
    EXPECT_THAT(ShapExplainer(model).values(rows, 1), Pointwise(FloatNear(1e-6), values));
  }
}

TEST(Shap, DoesNotDependOnOtherRowsThreadsOrTheInstructionSet) {
  std::mt19937 random(2);
  const RandomShape shape{.trees = 3, .most_nodes = 50, .categorical = 2};
  const Model model = covered_model(shape, random);
  const std::vector<float> rows = random_rows(shape, 131, random);
  const ShapExplainer explainer(model);
  const std::vector<float> all = explainer.values(rows, 1);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(explainer.values(rows, 3), all) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_EQ(explainer.values(std::span(rows).last(5), 2), std::vector(all.end() - 6, all.end()));
  EXPECT_TRUE(explainer.values({}, 2).empty());
}

// Each split takes one leaf off a chain, on a feature of its own, as on fingerprints.
TEST(Shap, AddsUpOnAPathOfHundredsOfFeatures) {
  constexpr int depth = 300;
  std::mt19937 random(3);
  Model model = random_model({.features = depth, .trees = 0}, random);
  Tree& tree = model.trees.emplace_back();
  for (int32_t level = 0; level <= depth; ++level) {
    tree.nodes.push_back({.feature = level < depth ? level : -1,
                          .left = level < depth ? 2 * level + 1 : level,
                          .threshold = 0.5});
    tree.cover.push_back(static_cast<float>(depth + 1 - level));
    tree.values.push_back(static_cast<float>(random() % 10));
    if (level == 0) continue;
    tree.nodes.push_back({.left = level - 1});
    tree.cover.push_back(1);
  }
  tree.gain.resize(tree.nodes.size());
  for (const int first_one : {0, 150, depth}) {
    std::vector<float> row(depth);
    for (int feature = first_one; feature < depth; feature += 7) row[feature] = 1;
    const std::vector<float> values = ShapExplainer(model).values(row, 1);
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), Predictor(model).margins(row, 1)[0],
                1e-5);
  }

  // A full block of rows takes more walks of this tree than a lone row does.
  std::vector<float> rows(size_t{depth} * 64);
  for (float& value : rows) value = random() % 100 == 0 ? 1 : 0;
  const ShapExplainer explainer(model);
  const std::vector<float> all = explainer.values(rows, 1);
  EXPECT_EQ(explainer.values(std::span(rows).last(depth), 1), std::vector(all.end() - depth - 1, all.end()));
}

TEST(Shap, AFewRowsOfALargeModelAreTheSameOnAnyThreads) {
  const Model small = small_boosting();
  Model model = small;
  constexpr int copies = 20000;
  for (int copy = 1; copy < copies; ++copy)
    model.trees.insert(model.trees.end(), small.trees.begin(), small.trees.end());
  const std::vector<float> rows = {0, 0, 9, 9, 0, 9};
  const std::vector<float> alone = ShapExplainer(model).values(rows, 1);
  const std::vector<float> once = ShapExplainer(small).values(rows, 1);
  for (const size_t at : {0, 1, 3, 4, 6, 7}) EXPECT_NEAR(alone[at] / copies, once[at], 1e-5);
  for (const int threads : {2, 5, 64}) EXPECT_EQ(ShapExplainer(model, threads).values(rows, threads), alone);
}

TEST(FeatureUse, SumsOverTheSplitsOnEachFeature) {
  EXPECT_THAT(feature_use(small_boosting()), ElementsAre(FieldsAre(3.5, 1, 10), FieldsAre(3.25, 2, 16)));
}

}  // namespace
}  // namespace coppice
