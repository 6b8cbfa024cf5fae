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

// Each has nodes enough to hide the adding of its `sums` for a row to the others'.
std::vector<std::span<const ShapTree>> stretches_of(std::span<const ShapTree> trees, int64_t sums) {
  const int64_t fewest_nodes = std::max<int64_t>(16384, 4 * sums);
  std::vector<std::span<const ShapTree>> stretches;
  while (!trees.empty()) {
    size_t count = 0;
    for (int64_t nodes = 0; count < trees.size() && nodes < fewest_nodes;)
      nodes += std::ssize(trees[count++].tree->nodes);
    stretches.push_back(trees.first(count));
    trees = trees.subspan(count);
  }
  return stretches;
}

}  // namespace

struct ShapExplainer::Plan {
  Plan(const Model& model, int threads);
  // A row has `width` features, and `places` are those of the used ones among them.
  struct Layout {
    int64_t width;
    std::span<const int32_t> places;
  };
  std::vector<float> explain(std::span<const float> rows, Layout layout, int threads) const;
  void explain_block(const float* rows, Layout layout, int count, std::span<ShapBlock> blocks,
                     float* results) const;

  int64_t features;
  double scale;              // from the sum of the trees to the result
  std::vector<double> bias;  // per output
  std::vector<int32_t> column_of_feature;
  std::vector<int32_t> feature_of_column;
  std::map<int, std::vector<QuadraturePoint>> quadratures;
  std::vector<ShapTree> trees;
  // Threads may share the work on a few rows by these, which are summed in their order whoever walks them.
  std::vector<std::span<const ShapTree>> stretches;
  int64_t row_bytes = 1;  // of a block
  int64_t block_rows = shap_block_rows;
};

ShapExplainer::Plan::Plan(const Model& model, int threads)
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
  trees.resize(model.trees.size());
  std::vector<int> point_counts(trees.size());
  std::vector<std::vector<double>> means(trees.size());
  std::vector<std::vector<int32_t>> uses(threads);
  parallel_for(threads, std::ssize(trees), [&](int64_t at, int worker) {
    const Tree& tree = model.trees[at];
    uses[worker].resize(features);
    const Paths paths = measure_paths(tree, uses[worker]);
    point_counts[at] = divide_up(paths.most_features, 2);
    trees[at] = {&tree, paths.depth, {}, std::vector<bool>(tree.nodes.size() * tree.width)};
    for (int k = 0; k < tree.width; ++k) means[at].push_back(survey_output(trees[at], k));
  });
  int64_t carried_nodes = 0;  // of the largest tree that may take several walks
  for (size_t at = 0; at < trees.size(); ++at) {
    const Tree& tree = model.trees[at];
    std::vector<QuadraturePoint>& points = quadratures[point_counts[at]];
    if (points.empty()) points = quadrature(point_counts[at]);
    trees[at].points = points;
    for (int k = 0; k < tree.width; ++k) bias[tree.first_output + k] += scale * means[at][k];
    if (point_counts[at] > trees[at].points_per_walk(shap_block_rows))
      carried_nodes = std::max(carried_nodes, std::ssize(tree.nodes));
  }
  stretches = stretches_of(trees, std::ssize(feature_of_column) * std::ssize(bias));
  constexpr int64_t block_bytes = 4 << 20;
  row_bytes += std::ssize(feature_of_column) * int64_t{sizeof(float) + 2 * sizeof(double)} +
               carried_nodes * int64_t{sizeof(double)};
  block_rows = std::clamp<int64_t>(block_bytes / row_bytes / shap_vector_rows * shap_vector_rows,
                                   shap_vector_rows, shap_block_rows);
}

// With a thread for each of `blocks`. Lanes past the `count` rows keep what they held, and are not read.
void ShapExplainer::Plan::explain_block(const float* rows, Layout layout, int count,
                                        std::span<ShapBlock> blocks, float* results) const {
  const int64_t columns = std::ssize(feature_of_column);
  const int64_t outputs = std::ssize(bias);
  const int stride = divide_up(count, shap_vector_rows) * shap_vector_rows;
  const auto threads = static_cast<int>(blocks.size());
  parallel_for(threads, threads, [&](int64_t index, int) {
    ShapBlock& block = blocks[index];
    block.rows = count;
    block.stride = stride;
    block.column_of_feature = column_of_feature;
    block.depth_of_column.resize(columns);
    block.values.resize(columns * stride);
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t c = 0; c < columns; ++c)
        block.values[c * stride + row] = rows[row * layout.width + layout.places[c]];
    }
  });
  std::vector<double> sums;
  for (int output = 0; output < outputs; ++output) {
    sums.assign(columns * stride, 0);
    for (size_t first = 0; first < stretches.size(); first += threads) {
      const std::span wave = blocks.first(std::min<size_t>(threads, stretches.size() - first));
      parallel_for(threads, std::ssize(wave), [&](int64_t index, int) {
        wave[index].contributions.assign(sums.size(), 0);
        for (const ShapTree& tree : stretches[first + index]) {
          if (const int k = output - tree.tree->first_output; k >= 0 && k < tree.tree->width)
            add_contributions(tree, k, wave[index]);
        }
      });
      for (const ShapBlock& block : wave)
        std::ranges::transform(sums, block.contributions, sums.begin(), std::plus());
    }
    for (int64_t row = 0; row < count; ++row) {
      float* result = results + (row * outputs + output) * (layout.width + 1);
      for (int64_t c = 0; c < columns; ++c)
        result[layout.places[c]] = static_cast<float>(scale * sums[c * stride + row]);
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
  // A walk costs a few rows nearly what it costs a block of them, so those are better shared by trees.
  const int64_t walkers = std::min<int64_t>(threads, std::ssize(stretches));
  const bool by_trees =
      count < threads * block_rows && 2 * walkers > std::min<int64_t>(threads, count / shap_vector_rows);
  const int64_t size =
      by_trees ? block_rows : std::clamp<int64_t>(divide_up<int64_t>(count, threads), 1, block_rows);
  parallel_blocks(by_trees ? 1 : threads, count, size, [&](int64_t begin, int64_t end, int worker) {
    explain_block(&rows[begin * layout.width], layout, static_cast<int>(end - begin),
                  std::span(blocks).subspan(worker, by_trees ? walkers : 1), &results[begin * per_row]);
  });
  return results;
}

ShapExplainer::ShapExplainer(const Model& model, int threads)
    : plan_(std::make_shared<Plan>(model, threads)) {}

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
