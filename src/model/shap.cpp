#include "model/shap.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "kernels/api/parallel.h"
#include "model/importance.h"
#include "model/shap_walk.h"

namespace coppice {
namespace {

// Gauss-Legendre on [0, 1], which is exact for polynomials of a degree below 2 * count.
std::vector<QuadraturePoint> quadrature(int count) {
  constexpr int newton_steps = 6;
  std::vector<QuadraturePoint> points;
  for (int i = 0; i < count; ++i) {
    // Rounded, so that the last bits of a library's cosine do not show.
    double x = static_cast<float>(std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5)));
    double slope = 1;
    for (int step = 0; step < newton_steps; ++step) {
      double value = x;
      double lower = 1;
      for (int n = 2; n <= count; ++n)
        lower = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * lower) / n);
      slope = count * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    points.push_back({(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

struct Paths {
  int depth = 0;
  int most_features = 0;  // that differ, on the way to one leaf
};

// `uses` has a zero for each feature, before and after.
Paths measure_paths(const Tree& tree, std::vector<int32_t>& uses) {
  Paths paths;
  Paths here;
  std::vector<std::pair<int32_t, bool>> pending = {{0, false}};  // a node, and whether it is being left
  while (!pending.empty()) {
    const auto [index, leaving] = pending.back();
    const TreeNode& node = tree.nodes[index];
    pending.pop_back();
    if (node.is_leaf()) {
      paths = {std::max(paths.depth, here.depth), std::max(paths.most_features, here.most_features)};
    } else if (leaving) {
      here = {here.depth - 1, here.most_features - (--uses[node.feature] == 0 ? 1 : 0)};
    } else {
      here = {here.depth + 1, here.most_features + (uses[node.feature]++ == 0 ? 1 : 0)};
      pending.insert(pending.end(), {{index, true}, {node.left, false}, {node.left + 1, false}});
    }
  }
  return paths;
}

// Finds which nodes matter to one of the tree's outputs, and returns that output's mean.
double survey_output(ShapTree& shap, int output) {
  const Tree& tree = *shap.tree;
  std::vector<double> means(tree.nodes.size());
  const auto matters = shap.matters.begin() + output * std::ssize(means);
  for (int64_t i = std::ssize(means); i-- > 0;) {
    const TreeNode& node = tree.nodes[i];
    if (node.is_leaf()) {
      means[i] = tree.values[int64_t{node.left} * tree.width + output];
      matters[i] = means[i] != 0;
    } else {
      means[i] = shap.share(node, 0) * means[node.left] + shap.share(node, 1) * means[node.left + 1];
      matters[i] = matters[node.left] || matters[node.left + 1];
    }
  }
  return means[0];
}

}  // namespace

struct ShapExplainer::Plan {
  explicit Plan(const Model& model);
  // A row has `width` features, and `places` are those of the used ones among them.
  struct Layout {
    int64_t width;
    std::span<const int32_t> places;
  };
  std::vector<float> explain(std::span<const float> rows, Layout layout, int threads) const;
  void explain_block(const float* rows, Layout layout, ShapBlock& block, float* results) const;

  int64_t features;
  double scale;              // from the sum of the trees to the result
  std::vector<double> bias;  // per output
  std::vector<int32_t> column_of_feature;
  std::vector<int32_t> feature_of_column;
  std::map<int, std::vector<QuadraturePoint>> quadratures;
  std::vector<ShapTree> trees;
  int64_t row_bytes = 1;  // of a block
  int64_t block_rows = shap_block_rows;
};

ShapExplainer::Plan::Plan(const Model& model)
    : features(std::ssize(model.schema.feature_names)),
      scale(1 / model.link().trees),
      bias(model.intercept.begin(), model.intercept.end()),
      column_of_feature(features, -1) {
  const std::vector<FeatureUse> used = feature_use(model);
  for (int32_t feature = 0; feature < features; ++feature) {
    if (used[feature].splits == 0) continue;
    column_of_feature[feature] = static_cast<int32_t>(feature_of_column.size());
    feature_of_column.push_back(feature);
  }
  std::vector<int32_t> uses(features);
  int64_t carried_nodes = 0;  // of the largest tree that may take several walks
  for (const Tree& tree : model.trees) {
    const Paths paths = measure_paths(tree, uses);
    const int count = divide_up(paths.most_features, 2);
    std::vector<QuadraturePoint>& points = quadratures[count];
    if (points.empty()) points = quadrature(count);
    trees.push_back({&tree, paths.depth, points, std::vector<bool>(tree.nodes.size() * tree.width)});
    for (int k = 0; k < tree.width; ++k)
      bias[tree.first_output + k] += scale * survey_output(trees.back(), k);
    if (count > trees.back().points_per_walk(shap_block_rows))
      carried_nodes = std::max(carried_nodes, std::ssize(tree.nodes));
  }
  constexpr int64_t block_bytes = 4 << 20;
  row_bytes += std::ssize(feature_of_column) * int64_t{sizeof(float) + sizeof(double)} +
               carried_nodes * int64_t{sizeof(double)};
  block_rows = std::clamp<int64_t>(block_bytes / row_bytes / shap_vector_rows * shap_vector_rows,
                                   shap_vector_rows, shap_block_rows);
}

// Lanes past the block's rows keep what they held, and are not read.
void ShapExplainer::Plan::explain_block(const float* rows, Layout layout, ShapBlock& block,
                                        float* results) const {
  const int64_t columns = std::ssize(feature_of_column);
  const int64_t outputs = std::ssize(bias);
  const int64_t stride = block.stride = divide_up(block.rows, shap_vector_rows) * shap_vector_rows;
  block.column_of_feature = column_of_feature;
  block.depth_of_column.resize(columns);
  block.values.resize(columns * stride);
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t c = 0; c < columns; ++c)
      block.values[c * stride + row] = rows[row * layout.width + layout.places[c]];
  }
  for (int output = 0; output < outputs; ++output) {
    block.contributions.assign(columns * stride, 0);
    for (const ShapTree& tree : trees) {
      if (const int k = output - tree.tree->first_output; k >= 0 && k < tree.tree->width)
        add_contributions(tree, k, block);
    }
    for (int64_t row = 0; row < block.rows; ++row) {
      float* result = results + (row * outputs + output) * (layout.width + 1);
      for (int64_t c = 0; c < columns; ++c)
        result[layout.places[c]] = static_cast<float>(scale * block.contributions[c * stride + row]);
      result[layout.width] = static_cast<float>(bias[output]);
    }
  }
}

std::vector<float> ShapExplainer::Plan::explain(std::span<const float> rows, Layout layout,
                                                int threads) const {
  const int64_t count = std::ssize(rows) / layout.width;
  const int64_t per_row = std::ssize(bias) * (layout.width + 1);
  std::vector<float> results(count * per_row);
  std::vector<ShapBlock> blocks(threads);
  const int64_t size = std::clamp<int64_t>(divide_up<int64_t>(count, threads), 1, block_rows);
  parallel_blocks(threads, count, size, [&](int64_t begin, int64_t end, int worker) {
    blocks[worker].rows = static_cast<int>(end - begin);
    explain_block(&rows[begin * layout.width], layout, blocks[worker], &results[begin * per_row]);
  });
  return results;
}

ShapExplainer::ShapExplainer(const Model& model) : plan_(std::make_shared<Plan>(model)) {}

std::vector<float> ShapExplainer::values(std::span<const float> rows, int threads) const {
  return plan_->explain(rows, {plan_->features, plan_->feature_of_column}, threads);
}

std::span<const int32_t> ShapExplainer::used_features() const { return plan_->feature_of_column; }

std::vector<float> ShapExplainer::values_of_used(std::span<const float> rows, int threads) const {
  std::vector<int32_t> places(plan_->feature_of_column.size());
  std::iota(places.begin(), places.end(), 0);
  return plan_->explain(rows, {std::ssize(places), places}, threads);
}

int64_t ShapExplainer::bytes_per_thread() const {
  return shap_walk_bytes + plan_->block_rows * plan_->row_bytes;
}

}  // namespace coppice
