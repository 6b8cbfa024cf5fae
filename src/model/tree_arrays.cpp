#include "model/tree_arrays.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Where a tree's entries start. A tree of n nodes has (n - 1) / 2 splits and one more leaf.
struct Cursor {
  int64_t node;
  int64_t split;
  int64_t leaf;
};

Cursor start_of(const TreeArrays& arrays, int64_t tree) {
  const int64_t node = arrays.node_offsets[tree];
  return {node, (node - tree) / 2, (node + tree) / 2};
}

void flatten_tree(const Tree& tree, int64_t index, TreeArrays& arrays) {
  Cursor at = start_of(arrays, index);
  const int64_t size = std::ssize(tree.nodes);
  if (std::ssize(tree.cover) != size || std::ssize(tree.gain) != size ||
      2 * std::ranges::count_if(tree.nodes, &TreeNode::is_leaf) - 1 != size) {
    throw std::logic_error("a tree's nodes, leaves, cover and gain do not match in number");
  }
  std::ranges::copy(tree.cover, arrays.cover.begin() + at.node);
  std::ranges::copy(tree.values, arrays.values.begin() + arrays.value_offsets[index]);
  int32_t next_child = 1;
  for (int64_t i = 0; i < size; ++i) {
    const TreeNode& node = tree.nodes[i];
    NodeKind kind = NodeKind::leaf;
    if (node.is_leaf()) {
      arrays.value_row[at.leaf++] = node.left;
    } else {
      if (node.left != next_child) throw std::logic_error("a tree is not numbered breadth-first");
      next_child += 2;
      kind = node.missing_left ? NodeKind::missing_goes_left : NodeKind::missing_goes_right;
      arrays.feature[at.split] = node.feature;
      arrays.threshold[at.split] = node.threshold;
      arrays.gain[at.split++] = tree.gain[i];
    }
    arrays.kind[at.node++] = static_cast<uint8_t>(kind);
  }
}

void check_length(const char* name, int64_t length, int64_t expected) {
  if (length != expected) throw InputError("{} has {} entries instead of {}", name, length, expected);
}

void check_offsets(const char* name, const std::vector<int64_t>& offsets, int64_t trees, int64_t total) {
  check_length(name, std::ssize(offsets), trees + 1);
  if (offsets.front() != 0 || offsets.back() != total || !std::ranges::is_sorted(offsets)) {
    throw InputError("{} does not rise from 0 to {}", name, total);
  }
}

void check_sizes(const TreeArrays& arrays, int outputs) {
  const int64_t trees = std::ssize(arrays.width);
  check_length("trees/first_output", std::ssize(arrays.first_output), trees);
  check_offsets("trees/node_offsets", arrays.node_offsets, trees, std::ssize(arrays.kind));
  check_offsets("trees/value_offsets", arrays.value_offsets, trees, std::ssize(arrays.values));
  for (int64_t tree = 0; tree < trees; ++tree) {
    const int64_t nodes = arrays.node_offsets[tree + 1] - arrays.node_offsets[tree];
    if (nodes % 2 == 0 || nodes > std::numeric_limits<int32_t>::max()) {
      throw InputError("tree {} cannot have {} nodes", tree, nodes);
    }
    const int64_t first = arrays.first_output[tree];
    const int64_t width = arrays.width[tree];
    if (first < 0 || width < 1 || first + width > outputs) {
      throw InputError("tree {} adds to {} outputs from output {}, of {}", tree, width, first, outputs);
    }
    if ((arrays.value_offsets[tree + 1] - arrays.value_offsets[tree]) % width != 0) {
      throw InputError("the values of tree {} are not rows of {}", tree, width);
    }
  }
  const Cursor end = start_of(arrays, trees);
  check_length("nodes/cover", std::ssize(arrays.cover), end.node);
  check_length("splits/feature", std::ssize(arrays.feature), end.split);
  check_length("splits/threshold", std::ssize(arrays.threshold), end.split);
  check_length("splits/gain", std::ssize(arrays.gain), end.split);
  check_length("leaves/value_row", std::ssize(arrays.value_row), end.leaf);
}

// Every node but the root must be the child of an earlier one, which rules out cycles, and every child exist.
void check_shape(std::span<const uint8_t> kinds, int64_t tree) {
  int64_t next_child = 1;
  for (int64_t i = 0; i < std::ssize(kinds); ++i) {
    if (i >= next_child) throw InputError("node {} of tree {} has no parent", i, tree);
    if (kinds[i] > static_cast<uint8_t>(NodeKind::missing_goes_left)) {
      throw InputError("node {} of tree {} is of the unknown kind {}", i, tree, kinds[i]);
    }
    next_child += kinds[i] == static_cast<uint8_t>(NodeKind::leaf) ? 0 : 2;
  }
  if (next_child != std::ssize(kinds)) throw InputError("tree {} has splits without children", tree);
}

Tree unflatten_tree(const TreeArrays& arrays, int64_t index, int64_t features) {
  Cursor at = start_of(arrays, index);
  const int64_t size = arrays.node_offsets[index + 1] - at.node;
  const auto kinds = std::span(arrays.kind).subspan(at.node, size);
  check_shape(kinds, index);

  Tree tree{.first_output = arrays.first_output[index], .width = arrays.width[index]};
  tree.values.assign(arrays.values.begin() + arrays.value_offsets[index],
                     arrays.values.begin() + arrays.value_offsets[index + 1]);
  tree.cover.assign(arrays.cover.begin() + at.node, arrays.cover.begin() + at.node + size);
  tree.nodes.resize(size);
  tree.gain.resize(size);
  const int64_t value_rows = std::ssize(tree.values) / tree.width;
  int32_t next_child = 1;
  for (int64_t i = 0; i < size; ++i) {
    const auto kind = static_cast<NodeKind>(kinds[i]);
    TreeNode& node = tree.nodes[i];
    if (kind == NodeKind::leaf) {
      node.left = arrays.value_row[at.leaf++];
      if (node.left < 0 || node.left >= value_rows) {
        throw InputError("node {} of tree {} predicts row {} of {}", i, index, node.left, value_rows);
      }
      continue;
    }
    node = {.feature = arrays.feature[at.split],
            .left = next_child,
            .threshold = arrays.threshold[at.split],
            .missing_left = kind == NodeKind::missing_goes_left};
    tree.gain[i] = arrays.gain[at.split++];
    next_child += 2;
    if (node.feature < 0 || node.feature >= features) {
      throw InputError("node {} of tree {} splits on feature {} of {}", i, index, node.feature, features);
    }
    if (std::isnan(node.threshold)) throw InputError("node {} of tree {} has no threshold", i, index);
  }
  return tree;
}

}  // namespace

TreeArrays flatten(std::span<const Tree> trees, int threads) {
  TreeArrays arrays{.node_offsets = {0}, .value_offsets = {0}};
  for (const Tree& tree : trees) {
    arrays.node_offsets.push_back(arrays.node_offsets.back() + std::ssize(tree.nodes));
    arrays.value_offsets.push_back(arrays.value_offsets.back() + std::ssize(tree.values));
    arrays.first_output.push_back(tree.first_output);
    arrays.width.push_back(tree.width);
    if (tree.nodes.size() % 2 == 0) throw std::logic_error("a tree has an even number of nodes");
  }
  const Cursor end = start_of(arrays, std::ssize(trees));
  arrays.kind.resize(end.node);
  arrays.cover.resize(end.node);
  arrays.feature.resize(end.split);
  arrays.threshold.resize(end.split);
  arrays.gain.resize(end.split);
  arrays.value_row.resize(end.leaf);
  arrays.values.resize(arrays.value_offsets.back());
  parallel_for(threads, std::ssize(trees),
               [&](int64_t tree, int) { flatten_tree(trees[tree], tree, arrays); });
  return arrays;
}

std::vector<Tree> unflatten(const TreeArrays& arrays, int64_t features, int outputs, int threads) {
  check_sizes(arrays, outputs);
  std::vector<Tree> trees(arrays.width.size());
  parallel_for(threads, std::ssize(trees),
               [&](int64_t tree, int) { trees[tree] = unflatten_tree(arrays, tree, features); });
  return trees;
}

}  // namespace coppice
