// Models small enough to work by hand, and random ones.
#pragma once

#include <cmath>
#include <limits>
#include <random>

#include "model/model.h"

namespace coppice {

inline constexpr float missing = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

// 0.5 + (a <= 1 or missing ? -1 : b <= 2.5 ? 0.25 : 2) + (b is missing ? 8 : 0.125)
inline Model small_boosting() {
  Model model{.schema = {.feature_names = {"a", "größe"},
                         .label_name = "y",
                         .task = Task::binary,
                         .classes = {"no", "yes"},
                         .positive_class = 0,
                         .missing = {-999}},
              .threshold = 0.25,
              .intercept = {0.5},
              .job = "data:\n  train: d.h5\n"};
  model.trees.push_back({.nodes = {{.feature = 0, .left = 1, .threshold = 1, .missing_left = true},
                                   {.left = 0},
                                   {.feature = 1, .left = 3, .threshold = 2.5},
                                   {.left = 1},
                                   {.left = 2}},
                         .values = {-1, 0.25, 2},
                         .cover = {10, 4, 6, 5, 1},
                         .gain = {3.5, 0, 1.25, 0, 0}});
  model.trees.push_back(
      {.nodes = {{.feature = 1, .left = 1, .threshold = infinity}, {.left = 0}, {.left = 1}},
       .values = {0.125, 8},
       .cover = {10, 9, 1},
       .gain = {2, 0, 0}});
  return model;
}

// (a <= 0 ? (1, 0, 0) : b <= 5 ? (0, 0.5, 0.5) : (1, 0, 0)) + (0.25, 0.25, 0.5)
inline Model small_forest() {
  Model model{.type = ModelType::forest,
              .schema = {.feature_names = {"a", "b"},
                         .label_name = "kind",
                         .task = Task::multiclass,
                         .classes = {"1", "2", "3"}},
              .intercept = {0, 0, 0}};
  model.trees.push_back({.width = 3,
                         .nodes = {{.feature = 0, .left = 1, .threshold = 0},
                                   {.left = 0},
                                   {.feature = 1, .left = 3, .threshold = 5},
                                   {.left = 1},
                                   {.left = 0}},
                         .values = {1, 0, 0, 0, 0.5, 0.5},
                         .cover = {8, 3, 5, 4, 1},
                         .gain = {2, 0, 1, 0, 0}});
  model.trees.push_back({.width = 3, .nodes = {{}}, .values = {0.25, 0.25, 0.5}, .cover = {8}, .gain = {0}});
  return model;
}

// 1 + (town is Bern or missing ? 4 : size <= 2 ? -1 : zip is 20 or 3 ? 0.5 : 0.25)
inline Model small_categorical() {
  Model model{
      .schema = {.feature_names = {"town", "size", "zip"},
                 .label_name = "y",
                 .categories = {{0, true, {"", "Bern", std::string("a\0b", 3), "Åre"}, {0, 1, 2, 2}, 3},
                                {2, false, {"100", "20", "3"}, {0, 1, 2}, 3}},
                 .subset = Subset{"protein", "sEH"}},
      .intercept = {1}};
  model.trees.push_back(
      {.nodes = {{.feature = 0, .left = 1, .set = 0, .categorical = true},
                 {.feature = 1, .left = 3, .threshold = 2},
                 {.left = 0},
                 {.left = 1},
                 {.feature = 2, .left = 5, .set = 1, .missing_left = true, .categorical = true},
                 {.left = 2},
                 {.left = 3}},
       .values = {4, -1, 0.25, 0.5},
       .cover = {10, 8, 2, 4, 4, 3, 1},
       .gain = {5, 3, 0, 0, 1, 0, 0},
       .sets = {{{0b010}}, {{0b110}}}});
  return model;
}

struct RandomShape {
  ModelType type = ModelType::boosting;
  int features = 5;
  int outputs = 1;
  int trees = 7;
  int most_nodes = 200;
  int categorical = 0;  // the first so many features have the most categories
};

// Thresholds and values come from a few numbers, so that they are often equal.
inline float random_value(std::mt19937& random) {
  const int step = static_cast<int>(random() % 21) - 10;
  return std::abs(step) == 10 ? static_cast<float>(step) * infinity : 0.1F * static_cast<float>(step);
}

inline Tree random_tree(const RandomShape& shape, int index, std::mt19937& random) {
  const bool wide = shape.type == ModelType::forest;
  Tree tree{
      .first_output = wide ? 0 : index % shape.outputs, .width = wide ? shape.outputs : 1, .nodes = {{}}};
  const int value_rows = 1 + shape.most_nodes / 4;
  std::normal_distribution<float> normal;
  for (int i = 0; i < value_rows * tree.width; ++i) tree.values.push_back(normal(random));
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const auto size = static_cast<int32_t>(tree.nodes.size());
    const bool splits = size < shape.most_nodes && random() % 5 != 0;
    tree.cover.push_back(normal(random));
    tree.gain.push_back(splits ? normal(random) : 0);
    tree.nodes[i].left = splits ? size : static_cast<int32_t>(random() % value_rows);
    if (!splits) continue;
    tree.nodes[i].feature = static_cast<int32_t>(random() % shape.features);
    tree.nodes[i].threshold = random_value(random);
    tree.nodes[i].missing_left = random() % 2 == 0;
    if (tree.nodes[i].feature < shape.categorical) {
      tree.nodes[i].categorical = true;
      tree.nodes[i].set = static_cast<int32_t>(tree.sets.size());
      CodeSet& set = tree.sets.emplace_back();
      for (int draw = 0; draw < 150; ++draw) set.add(random() % no_category);
    }
    tree.nodes.resize(size + 2);
  }
  return tree;
}

inline Model random_model(const RandomShape& shape, std::mt19937& random) {
  Model model{.type = shape.type, .intercept = std::vector(shape.outputs, 0.3F)};
  for (int f = 0; f < shape.features; ++f) model.schema.feature_names.push_back(std::to_string(f));
  for (int f = 0; f < shape.categorical; ++f)
    model.schema.categories.push_back({.feature = f, .code_count = no_category});
  if (shape.outputs > 1) {
    model.schema.task = Task::multiclass;
    for (int k = 0; k < shape.outputs; ++k) model.schema.classes.push_back(std::to_string(k));
  }
  for (int t = 0; t < shape.trees; ++t) model.trees.push_back(random_tree(shape, t, random));
  return model;
}

inline std::vector<float> random_rows(const RandomShape& shape, size_t count, std::mt19937& random) {
  std::vector<float> rows(count * shape.features);
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool categorical = static_cast<int>(i % shape.features) < shape.categorical;
    rows[i] = categorical ? static_cast<float>(random() % no_category) : random_value(random);
    if (random() % 8 == 0) rows[i] = missing;
  }
  return rows;
}

inline int32_t child_for(const Tree& tree, const TreeNode& node, float value) {
  if (std::isnan(value)) return node.left + (node.missing_left ? 0 : 1);
  const bool right =
      node.categorical ? tree.sets[node.set].has(static_cast<int>(value)) : value > node.threshold;
  return node.left + (right ? 1 : 0);
}

}  // namespace coppice
