#include "kernels/cpu/add_trees.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <variant>
#include <vector>

#include "kernels/api/parallel.h"
#include "kernels/cpu/columns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/add_trees.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

constexpr int32_t block_rows = 2048;
constexpr int32_t block_words = block_rows / 64;

// A leaf leads to itself, so a walk may go on past it.
template <class AnyCut>
struct WalkNode {
  int32_t feature;
  int32_t left;
  AnyCut cut;
};

template <class AnyCut>
struct Walk {
  TreeView view;
  std::vector<WalkNode<AnyCut>> nodes;
  int depth = 0;
  bool blends = false;
};

// A tree with a categorical split has sets for all its cuts, so that a step need not branch.
using AnyWalk = std::variant<Walk<Cut>, Walk<SetCut>>;

// Blending costs a few vector operations for every split; walking costs several loads for every level.
constexpr int blended_splits_per_level = HWY_MAX_BYTES;

template <class AnyCut>
AnyCut cut_of(FeatureBins bins, const TreeView& view, const TreeNode& node) {
  if constexpr (std::is_same_v<AnyCut, Cut>) {
    return {bins, node.bin, node.missing_left};
  } else {
    return {bins, node.bin, node.categorical ? &view.sets[node.set] : nullptr, node.missing_left};
  }
}

template <class AnyCut>
AnyWalk plan_walk(const Slab& slab, const TreeView& view, const FitRows& fit) {
  Walk<AnyCut> walk{view};
  walk.nodes.reserve(view.nodes.size());
  bool has_columns = true;
  for (const TreeNode& node : view.nodes) {
    if (node.is_leaf()) {
      walk.nodes.push_back({0, static_cast<int32_t>(walk.nodes.size()), AnyCut()});
      continue;
    }
    walk.nodes.push_back({node.feature, node.left, cut_of<AnyCut>(slab.features[node.feature], view, node)});
    has_columns = has_columns && Columns::of(slab, node.feature).codes != nullptr;
  }
  // Breadth-first, the last node is on the last level, and a level's children are contiguous.
  for (int32_t begin = 0, end = 1; end < std::ssize(view.nodes); ++walk.depth) {
    const auto level = view.nodes.subspan(begin, end - begin);
    begin = end;
    end += 2 *
           static_cast<int32_t>(std::ranges::count_if(level, [](const TreeNode& n) { return !n.is_leaf(); }));
  }
  const auto splits = std::ssize(view.nodes) / 2;
  walk.blends = has_columns && fit.tracked.empty() && view.width == 1 && std::ssize(view.values) <= 256 &&
                splits <= int64_t{blended_splits_per_level} * walk.depth / 2;
  return walk;
}

// Some of the rows of a block, and which row of the tree's values each gets.
struct Reached {
  int32_t count = 0;
  std::array<int32_t, block_rows> rows;
  std::array<int32_t, block_rows> leaves;
};

void add_values(const TreeView& tree, const Reached& reached, FitRows& fit) {
  for (int64_t k = 0; k < tree.width; ++k) {
    float* margins = fit.margins.data() + (tree.first_output + k) * fit.rows;
    const float* values = tree.values.data() + k;
    for (int32_t i = 0; i < reached.count; ++i)
      margins[reached.rows[i]] += values[int64_t{reached.leaves[i]} * tree.width];
  }
}

// ---- Dense slabs: all rows of a block go down a level together, so that their loads overlap.

template <class AnyCut>
void walk_rows(const Slab& slab, const Walk<AnyCut>& walk, const FitRows& fit, int32_t begin, int32_t end,
               Reached& reached) {
  int32_t count = 0;
  for (int32_t row = begin; row < end; ++row) {
    reached.rows[count] = row;
    count += fit.tracked.empty() || fit.tracked[row] != 0 ? 1 : 0;
  }
  reached.count = count;
  const WalkNode<AnyCut>* nodes = walk.nodes.data();
  const int64_t stride = slab.feature_count();
  constexpr int32_t together = 8;
  constexpr int levels_between_checks = 4;
  for (int32_t first = 0; first < count; first += together) {
    std::array<const uint8_t*, together> codes;
    std::array<uint32_t, together> at{};
    for (int32_t i = 0; i < together; ++i)
      codes[i] = slab.codes.data() + reached.rows[std::min(first + i, count - 1)] * stride;
    for (int level = 1; level <= walk.depth; ++level) {
#pragma GCC unroll 8
      for (int32_t i = 0; i < together; ++i) {
        const WalkNode<AnyCut>& node = nodes[at[i]];
        at[i] = node.left + (node.cut.goes_right(codes[i][node.feature]) ? 1 : 0);
      }
      const auto in_leaf = [&](uint32_t node) { return static_cast<uint32_t>(nodes[node].left) == node; };
      if (level > 8 && level % levels_between_checks == 0 && std::ranges::all_of(at, in_leaf)) break;
    }
    for (int32_t i = 0; i < together; ++i) reached.leaves[first + i] = walk.view.nodes[at[i]].left;
  }
}

// ---- Small trees over byte columns: from the leaves up, each split chooses between its children's answers.

constexpr int32_t blend_rows = 512;
using Answers = std::array<uint8_t, blend_rows>;

void blend(const Slab& slab, const Walk<Cut>& walk, int32_t index, int32_t begin, int32_t rows,
           Answers& answers) {
  const TreeNode& node = walk.view.nodes[index];
  if (node.is_leaf()) return answers.fill(static_cast<uint8_t>(node.left));
  const uint8_t* __restrict codes = Columns::of(slab, node.feature).codes + begin;
  const Cut cut = walk.nodes[index].cut;
  const TreeNode& left = walk.view.nodes[node.left];
  const TreeNode& right = walk.view.nodes[node.left + 1];
  uint8_t* __restrict out = answers.data();
  if (left.is_leaf() && right.is_leaf()) {
    const auto low = static_cast<uint8_t>(left.left);
    const auto high = static_cast<uint8_t>(right.left);
    for (int32_t i = 0; i < rows; ++i) out[i] = cut.goes_right(codes[i]) ? high : low;
    return;
  }
  alignas(64) Answers on_right;
  blend(slab, walk, node.left, begin, rows, answers);
  blend(slab, walk, node.left + 1, begin, rows, on_right);
  for (int32_t i = 0; i < rows; ++i) {
    const uint8_t low = answers[i];
    const uint8_t high = on_right[i];
    answers[i] = cut.goes_right(codes[i]) ? high : low;
  }
}

void add_blended(const Slab& slab, const Walk<Cut>& walk, FitRows& fit, int32_t begin, int32_t end) {
  alignas(64) Answers answers;
  const float* __restrict values = walk.view.values.data();
  for (int32_t rows = 0; begin < end; begin += rows) {
    rows = std::min(blend_rows, end - begin);
    blend(slab, walk, 0, begin, rows, answers);
    float* __restrict margins = fit.margins.data() + walk.view.first_output * fit.rows + begin;
    for (int32_t i = 0; i < rows; ++i) margins[i] += values[answers[i]];
  }
}

// ---- Sparse slabs: a set of rows goes down the tree as bits, and most subtrees see none of them.

struct RowSet {
  int32_t node;
  std::array<uint64_t, block_words> bits;
};

// Moves the rows of `rows` that go right into `right`.
template <class AnyCut>
void part_rows(const Slab& slab, const WalkNode<AnyCut>& node, int32_t begin, int32_t words, RowSet& rows,
               RowSet& right) {
  const Column column = Columns::of(slab, node.feature);
  right.bits = {};
  if (column.bits != nullptr) {
    const uint64_t ones_right = node.cut.goes_right(1) ? ~uint64_t{0} : 0;
    const uint64_t zeros_right = node.cut.goes_right(0) ? ~uint64_t{0} : 0;
    const uint64_t* bits = column.bits + begin / 64;
    for (int32_t w = 0; w < words; ++w)
      right.bits[w] = rows.bits[w] & ((bits[w] & ones_right) | (~bits[w] & zeros_right));
  } else {
    const SlabView view = slab.view();
    for (int32_t w = 0; w < words; ++w) {
      for (uint64_t rest = rows.bits[w]; rest != 0; rest &= rest - 1) {
        const int bit = std::countr_zero(rest);
        const int32_t row = begin + 64 * w + bit;
        const int code = column.codes != nullptr ? column.codes[row] : view.code(row, node.feature);
        right.bits[w] |= static_cast<uint64_t>(node.cut.goes_right(code)) << bit;
      }
    }
  }
  for (int32_t w = 0; w < block_words; ++w) rows.bits[w] ^= right.bits[w];
}

RowSet tracked_rows(const FitRows& fit, int32_t begin, int32_t end) {
  RowSet rows{};
  for (int32_t first = begin, count = 0; first < end; first += count) {
    count = std::min(64, end - first);
    uint64_t& word = rows.bits[(first - begin) / 64];
    if (fit.tracked.empty()) word = ~uint64_t{0} >> (64 - count);
    for (int32_t i = 0; i < count && !fit.tracked.empty(); ++i) word |= uint64_t{fit.tracked[first + i]} << i;
  }
  return rows;
}

template <class AnyCut>
void walk_sets(const Slab& slab, const Walk<AnyCut>& walk, const FitRows& fit, int32_t begin, int32_t end,
               Reached& reached) {
  const int32_t words = divide_up(end - begin, 64);
  int32_t count = 0;
  std::vector<RowSet> pending;
  pending.reserve(walk.depth + 2);
  pending.push_back(tracked_rows(fit, begin, end));
  while (!pending.empty()) {
    RowSet& rows = pending.back();
    const TreeNode& node = walk.view.nodes[rows.node];
    uint64_t occupied = 0;
    for (int32_t w = 0; w < block_words; ++w) occupied |= static_cast<uint64_t>(rows.bits[w] != 0) << w;
    if (occupied != 0 && !node.is_leaf()) {
      RowSet& right = pending.emplace_back();
      part_rows(slab, walk.nodes[rows.node], begin, words, rows, right);
      rows.node = node.left;
      right.node = node.left + 1;
      continue;
    }
    for (; occupied != 0; occupied &= occupied - 1) {
      const int w = std::countr_zero(occupied);
      for (uint64_t rest = rows.bits[w]; rest != 0; rest &= rest - 1) {
        reached.rows[count] = begin + 64 * w + std::countr_zero(rest);
        reached.leaves[count++] = node.left;
      }
    }
    pending.pop_back();
  }
  reached.count = count;
}

template <class AnyCut>
void add_tree(const Slab& slab, const Walk<AnyCut>& walk, FitRows& fit, int64_t first_row, int64_t last_row) {
  Reached reached;
  for (int64_t row = first_row; row < last_row; row += block_rows) {
    const auto begin = static_cast<int32_t>(row);
    const auto end = static_cast<int32_t>(std::min(last_row, row + block_rows));
    if constexpr (std::is_same_v<AnyCut, Cut>) {
      if (walk.blends) {
        add_blended(slab, walk, fit, begin, end);
        continue;
      }
    }
    (slab.sparse ? walk_sets<AnyCut> : walk_rows<AnyCut>)(slab, walk, fit, begin, end, reached);
    add_values(walk.view, reached, fit);
  }
}

}  // namespace

void add_trees_for_target(const Slab& slab, std::span<const TreeView> trees, std::span<FitRows> fits,
                          int threads) {
  std::vector<AnyWalk> walks(trees.size());
  parallel_for(threads, std::ssize(trees), [&](int64_t index, int) {
    const TreeView& tree = trees[index];
    walks[index] = (tree.sets.empty() ? plan_walk<Cut> : plan_walk<SetCut>)(slab, tree, fits[tree.fit]);
  });
  // Long stretches keep a large tree in the cache, and several to a thread even out the load.
  const int64_t blocks = std::clamp<int64_t>(slab.rows / (int64_t{block_rows} * 4 * threads), 1, 16);
  parallel_blocks(threads, slab.rows, blocks * block_rows, [&](int64_t begin, int64_t end, int) {
    for (const AnyWalk& any : walks)
      std::visit([&](const auto& walk) { add_tree(slab, walk, fits[walk.view.fit], begin, end); }, any);
  });
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(add_trees_for_target);

void add_trees(const Slab& slab, std::span<const TreeView> trees, std::span<FitRows> fits, int threads) {
  HWY_DYNAMIC_DISPATCH(add_trees_for_target)(slab, trees, fits, threads);
}

}  // namespace coppice
#endif
