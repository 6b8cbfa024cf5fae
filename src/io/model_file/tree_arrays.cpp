#include "io/model_file/tree_arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "io/model_file/array_checks.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Where a tree's entries start. A tree of n nodes has (n - 1) / 2 splits and one more leaf.
struct Cursor {
  int64_t node;
  int64_t split;
  int64_t leaf;
  int64_t set;  // in bytes
};

Cursor start_of(const TreeArrays& arrays, int64_t tree) {
  const int64_t node = arrays.node_offsets[tree];
  return {node, (node - tree) / 2, (node + tree) / 2, arrays.set_offsets[tree]};
}

void flatten_tree(const Tree& tree, int64_t index, TreeArrays& arrays) {
  Cursor at = start_of(arrays, index);
  const int64_t size = std::ssize(tree.nodes);
  if (std::ssize(tree.cover) != size || std::ssize(tree.gain) != size ||
      2 * std::ranges::count_if(tree.nodes, &TreeNode::is_leaf) - 1 != size ||
      std::ranges::count_if(tree.nodes, &TreeNode::categorical) != std::ssize(tree.sets)) {
    throw std::logic_error("a tree's nodes, leaves, sets, cover and gain do not match in number");
  }
  std::ranges::copy(tree.cover, arrays.cover.begin() + at.node);
  std::ranges::copy(tree.values, arrays.values.begin() + arrays.value_offsets[index]);
  int32_t next_child = 1;
  for (int64_t i = 0; i < size; ++i) {
    const TreeNode& node = tree.nodes[i];
    if (node.is_leaf()) {
      arrays.value_row[at.leaf++] = node.left;
    } else {
      if (node.left != next_child) throw std::logic_error("a tree is not numbered breadth-first");
      next_child += 2;
      arrays.feature[at.split] = node.feature;
      if (node.categorical) {
        std::memcpy(&arrays.sets[at.set], tree.sets.at(node.set).words, sizeof(CodeSet));
        at.set += sizeof(CodeSet);
      } else {
        arrays.threshold[at.split] = node.threshold;
      }
      arrays.gain[at.split++] = tree.gain[i];
    }
    arrays.kind[at.node++] = static_cast<uint8_t>(kind_of(node));
  }
}

void check_sizes(const TreeArrays& arrays, int outputs) {
  const int64_t trees = std::ssize(arrays.width);
  check_array_length("trees/first_output", std::ssize(arrays.first_output), trees);
  check_array_offsets("trees/node_offsets", arrays.node_offsets, trees, std::ssize(arrays.kind));
  check_array_offsets("trees/value_offsets", arrays.value_offsets, trees, std::ssize(arrays.values));
  check_array_offsets("trees/set_offsets", arrays.set_offsets, trees, std::ssize(arrays.sets));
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
  check_array_length("nodes/cover", std::ssize(arrays.cover), end.node);
  check_array_length("splits/feature", std::ssize(arrays.feature), end.split);
  check_array_length("splits/threshold", std::ssize(arrays.threshold), end.split);
  check_array_length("splits/gain", std::ssize(arrays.gain), end.split);
  check_array_length("leaves/value_row", std::ssize(arrays.value_row), end.leaf);
}

// Every node but the root must be the child of an earlier one, which rules out cycles, and every child exist.
void check_shape(std::span<const uint8_t> kinds, int64_t tree) {
  int64_t next_child = 1;
  for (int64_t i = 0; i < std::ssize(kinds); ++i) {
    if (i >= next_child) throw InputError("node {} of tree {} has no parent", i, tree);
    if (kinds[i] > static_cast<uint8_t>(NodeKind::categorical_left)) {
      throw InputError("node {} of tree {} is of the unknown kind {}", i, tree, kinds[i]);
    }
    next_child += kinds[i] == static_cast<uint8_t>(NodeKind::leaf) ? 0 : 2;
  }
  if (next_child != std::ssize(kinds)) throw InputError("tree {} has splits without children", tree);
}

std::vector<CodeSet> sets_of(const TreeArrays& arrays, int64_t tree, std::span<const uint8_t> kinds) {
  std::vector<CodeSet> sets(std::ranges::count_if(
      kinds, [](uint8_t kind) { return kind >= static_cast<uint8_t>(NodeKind::categorical_right); }));
  const size_t bytes = arrays.set_offsets[tree + 1] - arrays.set_offsets[tree];
  if (bytes != sets.size() * sizeof(CodeSet))
    throw InputError("tree {} does not have one set for each categorical split", tree);
  if (bytes > 0) std::memcpy(sets.data(), &arrays.sets[arrays.set_offsets[tree]], bytes);
  return sets;
}

// By feature: its number of codes, or -1 if it is numeric.
using CodeCounts = std::vector<int32_t>;

void check_split(const Tree& tree, int64_t index, int64_t i, const CodeCounts& code_counts) {
  const TreeNode& node = tree.nodes[i];
  if (node.feature < 0 || node.feature >= std::ssize(code_counts)) {
    throw InputError("node {} of tree {} splits on feature {} of {}", i, index, node.feature,
                     code_counts.size());
  }
  const int32_t codes = code_counts[node.feature];
  if (node.categorical != (codes >= 0))
    throw InputError("node {} of tree {} is the wrong kind of split for feature {}", i, index, node.feature);
  if (!node.categorical && std::isnan(node.threshold))
    throw InputError("node {} of tree {} has no threshold", i, index);
  for (int word = codes / 32; node.categorical && word < CodeSet::word_count; ++word) {
    if (tree.sets[node.set].words[word] >> std::max(codes - 32 * word, 0) != 0)
      throw InputError("node {} of tree {} lists a category beyond the {} of its feature", i, index, codes);
  }
}

Tree unflatten_tree(const TreeArrays& arrays, int64_t index, const CodeCounts& code_counts) {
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
  tree.sets = sets_of(arrays, index, kinds);
  int32_t next_set = 0;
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
            .missing_left = kind == NodeKind::numeric_left || kind == NodeKind::categorical_left,
            .categorical = kind >= NodeKind::categorical_right};
    if (node.categorical) node.set = next_set++;
    tree.gain[i] = arrays.gain[at.split++];
    next_child += 2;
    check_split(tree, index, i, code_counts);
  }
  return tree;
}

}  // namespace

TreeArrays flatten(std::span<const Tree> trees, int threads) {
  TreeArrays arrays{.node_offsets = {0}, .value_offsets = {0}, .set_offsets = {0}};
  for (const Tree& tree : trees) {
    arrays.node_offsets.push_back(arrays.node_offsets.back() + std::ssize(tree.nodes));
    arrays.value_offsets.push_back(arrays.value_offsets.back() + std::ssize(tree.values));
    arrays.set_offsets.push_back(arrays.set_offsets.back() +
                                 std::ssize(tree.sets) * int64_t{sizeof(CodeSet)});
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
  arrays.sets.resize(end.set);
  arrays.values.resize(arrays.value_offsets.back());
  parallel_for(threads, std::ssize(trees),
               [&](int64_t tree, int) { flatten_tree(trees[tree], tree, arrays); });
  return arrays;
}

std::vector<Tree> unflatten(const TreeArrays& arrays, const Schema& schema, int threads) {
  check_sizes(arrays, schema.outputs());
  CodeCounts code_counts(schema.feature_names.size(), -1);
  for (const Categories& categories : schema.categories)
    code_counts[categories.feature] = categories.code_count;
  std::vector<Tree> trees(arrays.width.size());
  parallel_for(threads, std::ssize(trees),
               [&](int64_t tree, int) { trees[tree] = unflatten_tree(arrays, tree, code_counts); });
  return trees;
}

}  // namespace coppice
