#include "ensemble/rescaled_tree.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "ensemble/training_rows.h"

namespace coppice {
namespace {

// The largest value and weight of each node, as the bits of doubles, which are ordered as they are.
class NodeSizes {
 public:
  explicit NodeSizes(size_t nodes) : bits_(2 * nodes) {}

  double value(size_t node) const { return bits_as<double>(bits_[2 * node]); }
  double weight(size_t node) const { return bits_as<double>(bits_[2 * node + 1]); }

  void include(size_t node, double value, double weight) {
    bits_[2 * node] = std::max(bits_[2 * node], bits_as<int64_t>(std::abs(value)));
    bits_[2 * node + 1] = std::max(bits_[2 * node + 1], bits_as<int64_t>(weight));
  }

  void include_other_ranks(Comm& comm) { comm.max(bits_); }

 private:
  std::vector<int64_t> bits_;
};

// What is rounded to the row's value.
double value_of(const SplitRule& rule, const UnroundedRow& row, double weight) {
  if (rule.by_class()) return 0;
  return rule.criterion == Criterion::gradient ? row.value * weight : row.value;
}

int32_t leaf_reached(const GrowingTree& tree, const SlabView& slab, int32_t row) {
  int32_t index = 0;
  while (tree.nodes[index].feature >= 0) {
    const GrownNode& node = tree.nodes[index];
    const int missing_code = slab.features[node.feature].value_bins;
    const int code = slab.code(row, node.feature);
    const bool left = node.set >= 0 ? goes_left(code, tree.sets[node.set], node.missing_left, missing_code)
                                    : goes_left(code, node.bin, node.missing_left, missing_code);
    index = node.left + (left ? 0 : 1);
  }
  return index;
}

// An owner and the other ranks number the nodes of its subtrees differently. This makes them agree.
void number_breadth_first(GrowingTree& tree) {
  std::vector<GrownNode> nodes;
  std::vector<int64_t> sums;
  std::vector<int32_t> order = {0};
  for (size_t at = 0; at < order.size(); ++at) {
    GrownNode& node = nodes.emplace_back(tree.nodes[order[at]]);
    std::ranges::copy(tree.sums_of(order[at]), std::back_inserter(sums));
    if (node.feature < 0) continue;
    const int32_t left = std::exchange(node.left, static_cast<int32_t>(order.size()));
    order.insert(order.end(), {left, left + 1});
  }
  tree.nodes = std::move(nodes);
  tree.sums = std::move(sums);
}

// Collective. `leaves` lie beside the rows.
NodeSizes sizes_of(Comm& comm, const GrowingTree& tree, const UnroundedRows& rows,
                   std::span<const int32_t> leaves) {
  NodeSizes sizes(tree.nodes.size());
  for (size_t i = 0; i < rows.size(); ++i)
    sizes.include(leaves[i], value_of(tree.rule.split, rows[i], rows[i].weight), rows[i].weight);
  sizes.include_other_ranks(comm);
  for (size_t index = tree.nodes.size(); index-- > 0;) {  // children come after their parents
    const GrownNode& node = tree.nodes[index];
    if (node.feature < 0) continue;
    for (const int32_t child : {node.left, node.left + 1})
      sizes.include(index, sizes.value(child), sizes.weight(child));
  }
  return sizes;
}

// Collective. Replaces each topmost node whose rows are far smaller than the root's with a subtree that is
// still to be grown, and returns their rows.
std::vector<UnroundedRows> cut_small_nodes(Comm& comm, const SlabView& slab, GrowingTree& tree,
                                           const UnroundedRows& rows) {
  number_breadth_first(tree);
  std::vector<int32_t> leaves(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) leaves[i] = leaf_reached(tree, slab, rows[i].row);
  const NodeSizes sizes = sizes_of(comm, tree, rows, leaves);

  struct Place {
    uint64_t key = 0;
    int32_t depth = 0;
    int32_t subtree = -1;
  };
  std::vector<Place> places(tree.nodes.size());
  places[0] = {tree.root_key, tree.root_depth};
  for (int32_t index = 0; index < std::ssize(places); ++index) {
    Place& place = places[index];
    const GrownNode node = tree.nodes[index];
    const bool is_small = is_far_smaller(sizes.value(index), sizes.value(0)) ||
                          is_far_smaller(sizes.weight(index), sizes.weight(0));
    if (place.subtree < 0 && is_small) {
      place.subtree = static_cast<int32_t>(tree.subtrees.size());
      GrowingTree& subtree = tree.subtrees.emplace_back(tree.rule);
      subtree.replaces = index;
      subtree.root_key = place.key;
      subtree.root_depth = place.depth;
      subtree.whole_weight = tree.whole_weight;
      tree.nodes[index] = {};
    }
    for (int side = 0; side < 2 && node.feature >= 0; ++side)
      places[node.left + side] = {derive_key(place.key, side), place.depth + 1, place.subtree};
  }

  std::vector<UnroundedRows> parts(tree.subtrees.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const int32_t subtree = places[leaves[i]].subtree; subtree >= 0) parts[subtree].push_back(rows[i]);
  }
  return parts;
}

// Collective. `rows` lie beside the trees.
void grow_all(Workspace& workspace, const SlabView& slab, ScaleBits bits, std::span<GrowingTree> trees,
              std::vector<UnroundedRows> rows) {
  constexpr size_t together = 64;
  for (size_t first = 0; first < trees.size(); first += together) {
    const size_t end = std::min(trees.size(), first + together);
    RowPacket packet;
    for (size_t i = first; i < end; ++i) {
      const std::vector<Entry> entries = round_rows(workspace.comm(), rows[i], bits, trees[i]);
      packet.counts.push_back(static_cast<int32_t>(entries.size()));
      packet.entries.insert(packet.entries.end(), entries.begin(), entries.end());
    }
    workspace.grow(packet, trees.subspan(first, end - first));
  }
  for (size_t i = 0; i < trees.size(); ++i) {
    std::vector<UnroundedRows> parts = cut_small_nodes(workspace.comm(), slab, trees[i], rows[i]);
    rows[i] = UnroundedRows();
    grow_all(workspace, slab, bits, trees[i].subtrees, std::move(parts));
  }
}

// Each subtree was allowed all the leaves. This takes the splits of them all in XGBoost's order.
void keep_leaf_budget(GrowingTree& whole) {
  std::map<std::pair<float, int>, std::pair<GrowingTree*, int32_t>> queue;
  int admitted = 0;
  const auto admit = [&](GrowingTree* tree, int32_t index) {
    if (const auto subtree = tree->subtree_at(index)) {
      tree = &tree->subtrees[*subtree];
      index = 0;
    }
    const GrownNode& node = tree->nodes[index];
    if (node.feature >= 0) queue[{whole.rule.best_first ? -node.gain : 0.0F, admitted++}] = {tree, index};
  };
  admit(&whole, 0);
  for (int leaves = 1; leaves < whole.rule.max_leaves && !queue.empty(); ++leaves) {
    const auto [tree, index] = queue.extract(queue.begin()).mapped();
    admit(tree, tree->nodes[index].left);
    admit(tree, tree->nodes[index].left + 1);
  }
  for (const auto& [order, untaken] : queue) untaken.first->nodes[untaken.second] = {};
}

}  // namespace

std::vector<Entry> round_rows(Comm& comm, const UnroundedRows& rows, ScaleBits bits, GrowingTree& tree) {
  SplitRule& rule = tree.rule.split;
  // A row that rounded to nothing could never be split from a heavy one, and so never get its own scale.
  NodeSizes heaviest(1);
  for (const UnroundedRow& row : rows) heaviest.include(0, 0, row.weight);
  heaviest.include_other_ranks(comm);
  const double lightest = rule.criterion == Criterion::gradient ? heaviest.weight(0) * 0x1p-26 : 0;

  NodeSizes largest(1);
  for (const UnroundedRow& row : rows) {
    const double weight = std::max(row.weight, lightest);
    largest.include(0, value_of(rule, row, weight), row.curvature * weight);
  }
  largest.include_other_ranks(comm);
  const double value_scale = rule.by_class() ? 1 : scale_for(largest.value(0), bits.value);
  const double weight_scale = bits.weight == 0 ? 1 : scale_for(largest.weight(0), bits.weight);
  tree.whole_weight *= rule.weight_unit * weight_scale;
  rule.value_unit = 1 / value_scale;
  rule.weight_unit = 1 / weight_scale;

  std::vector<Entry> entries;
  entries.reserve(rows.size());
  for (const UnroundedRow& row : rows) {
    const double weight = std::max(row.weight, lightest);
    const double value = rule.by_class() ? row.value : value_of(rule, row, weight) * value_scale;
    const RowStatistic statistic{
        std::max(1, static_cast<int32_t>(std::lround(row.curvature * weight * weight_scale))),
        static_cast<int32_t>(std::lround(value))};
    entries.push_back({row.row, statistic});
    for_each_lane(rule, statistic, [&](int lane, int64_t amount) { tree.sums[lane] += amount; });
  }
  comm.sum(tree.sums_of(0));
  return entries;
}

GrowingTree grow_rescaled(Workspace& workspace, const Slab& slab, const GrowthRule& rule, ScaleBits bits,
                          UnroundedRows rows) {
  GrowingTree tree(rule);
  std::vector<UnroundedRows> parts;
  parts.push_back(std::move(rows));
  grow_all(workspace, slab.view(), bits, {&tree, 1}, std::move(parts));
  if (rule.max_leaves > 0) keep_leaf_budget(tree);
  return tree;
}

}  // namespace coppice
