#include "model/predictor.h"

#include <gmock/gmock.h>

#include "sample_models.h"

namespace coppice {
namespace {

using testing::ElementsAre;

std::vector<float> plain_margins(const Model& model, const std::vector<float>& rows) {
  const size_t features = model.schema.feature_names.size();
  const size_t count = rows.size() / features;
  std::vector<float> margins;
  for (const float start : model.intercept) {
    margins.insert(margins.end(), count, model.type == ModelType::forest ? 0 : start);
  }
  for (size_t row = 0; row < count; ++row) {
    for (const Tree& tree : model.trees) {
      TreeNode node = tree.nodes[0];
      while (!node.is_leaf()) node = tree.nodes[child_for(tree, node, rows[row * features + node.feature])];
      for (int k = 0; k < tree.width; ++k) {
        margins[(tree.first_output + k) * count + row] += tree.values[node.left * tree.width + k];
      }
    }
  }
  return margins;
}

TEST(Predictor, BoostingStartsAtTheInterceptAndEqualValuesGoLeft) {
  const std::vector<float> rows = {1, 0, 1.5, 2.5, infinity, infinity, -infinity, 0};
  EXPECT_THAT(Predictor(small_boosting()).margins(rows, 1), ElementsAre(-0.375, 0.875, 2.625, -0.375));
}

TEST(Predictor, MissingValuesFollowEachNode) {
  const std::vector<float> rows = {missing, 0, 2, missing, missing, missing};
  EXPECT_THAT(Predictor(small_boosting()).margins(rows, 1), ElementsAre(-0.375, 10.5, 7.5));
}

TEST(Predictor, AForestStartsAtZeroAndGivesOneOutputAfterAnother) {
  Model forest = small_forest();
  forest.intercept = {7, 7, 7};
  const std::vector<float> rows = {0, 0, 1, 5};
  EXPECT_THAT(Predictor(forest).margins(rows, 1), ElementsAre(1.25, 0.25, 0.25, 0.75, 0.5, 1));
}

TEST(Predictor, NoTreesGiveTheIntercept) {
  Model model = small_boosting();
  model.trees.clear();
  EXPECT_THAT(Predictor(model).margins(std::vector<float>{1, 2}, 1), ElementsAre(0.5));
}

TEST(Predictor, EqualsAPlainWalkOnRandomTrees) {
  const std::vector<RandomShape> shapes = {{},
                                           {.features = 1, .most_nodes = 1},
                                           {.outputs = 3, .trees = 12},
                                           {.categorical = 2},
                                           {.type = ModelType::forest, .outputs = 3, .categorical = 5},
                                           {.features = 400, .trees = 20},
                                           {.type = ModelType::forest, .most_nodes = 5000},
                                           {.type = ModelType::forest, .outputs = 11}};
  std::mt19937 random(1);
  for (const RandomShape& shape : shapes) {
    const Model model = random_model(shape, random);
    const Predictor predictor(model);
    for (const size_t count : {0, 1, 15, 16, 17, 6001}) {
      const std::vector<float> rows = random_rows(shape, count, random);
      const std::vector<float> expected = plain_margins(model, rows);
      EXPECT_EQ(predictor.margins(rows, 1), expected) << count << " rows";
      EXPECT_EQ(predictor.margins(rows, 3), expected) << count << " rows";
    }
  }
}

TEST(Predictor, SparseRowsGiveWhatTheirDenseFormGives) {
  std::mt19937 random(2);
  for (const RandomShape& shape : {RandomShape{.features = 400, .trees = 20}, RandomShape{.categorical = 2},
                                   RandomShape{.type = ModelType::forest, .outputs = 3}}) {
    const Model model = random_model(shape, random);
    const size_t width = model.schema.feature_names.size();
    for (const size_t count : {0, 1, 17, 6001}) {
      std::vector<float> rows = random_rows(shape, count, random);
      std::vector<int64_t> starts = {0};
      std::vector<int32_t> features;
      std::vector<float> values;
      for (size_t at = 0; at < rows.size(); ++at) {
        if (random() % 3 == 0) {
          features.push_back(static_cast<int32_t>(at % width));
          values.push_back(rows[at]);
        } else {
          rows[at] = 0;
        }
        if ((at + 1) % width == 0) starts.push_back(std::ssize(values));
      }
      const SparseRowsView sparse{starts, features.data(), values.data()};
      for (const int threads : {1, 3})
        EXPECT_EQ(Predictor(model).margins(sparse, threads), plain_margins(model, rows)) << count << " rows";
    }
  }
}

}  // namespace
}  // namespace coppice
