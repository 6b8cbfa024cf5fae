#include "kernels/cpu/add_trees.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <variant>
#include <vector>

#include "kernels/api/parallel.h"
#include "kernels/cpu/columns.h"
#include "kernels/cpu/segment.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/add_trees.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/vector_cuts.h"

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

// A tree whose values follow from a walk: the one that is walked, or one that is cut from it.
struct ServedTree {
  TreeView view;
  std::vector<int32_t> value_rows;  // by the leaves of the walk
};

template <class AnyCut>
struct Walk {
  TreeView view;
  std::vector<ServedTree> served;
  std::vector<WalkNode<AnyCut>> nodes;
  int depth = 0;
  // The first `blended_nodes` fill `blended_levels`. A blend gives each row its leaf's values if that is all
  // of the tree, and else the node that it walks on from.
  int blended_levels = 0;
  int32_t blended_nodes = 0;
  std::vector<const uint8_t*> columns;         // those of bytes that a blend reads
  std::vector<const uint8_t*> column_of_node;  // for walking on

  bool blends_all() const { return blended_levels == depth; }
};

// A tree with a categorical split has sets for all its cuts, so that a step need not branch.
using AnyWalk = std::variant<Walk<Cut>, Walk<SetCut>>;

// Blending costs a few vector operations for every split; walking costs several loads for every level.
constexpr int64_t blended_splits_per_level = hn::MaxLanes(Bytes()) >= 16 ? hn::MaxLanes(Bytes()) : 0;

template <class AnyCut>
AnyCut cut_of(FeatureBins bins, const TreeView& view, const TreeNode& node) {
  if constexpr (std::is_same_v<AnyCut, Cut>) {
    return {bins, node.bin, node.missing_left};
  } else {
    return {bins, node.bin, node.categorical ? &view.sets[node.set] : nullptr, node.missing_left};
  }
}

std::vector<const uint8_t*> byte_columns(const Slab& slab, const TreeView& view) {
  std::vector<const uint8_t*> columns;
  for (const TreeNode& node : view.nodes) {
    const uint8_t* codes = node.is_leaf() ? nullptr : Columns::of(slab, node.feature).codes;
    if (codes != nullptr && std::ranges::find(columns, codes) == columns.end()) columns.push_back(codes);
  }
  return columns;
}

// Breadth-first, a level's children are contiguous. Returns where each level of splits ends.
std::vector<int32_t> level_ends(std::span<const TreeNode> nodes) {
  std::vector<int32_t> ends;
  for (int32_t begin = 0, end = 1; end < std::ssize(nodes);) {
    const auto level = nodes.subspan(begin, end - begin);
    begin = ends.emplace_back(end);
    end += 2 *
           static_cast<int32_t>(std::ranges::count_if(level, [](const TreeNode& n) { return !n.is_leaf(); }));
  }
  return ends;
}

template <class AnyCut>
void plan_blend(const Slab& slab, std::span<const int32_t> ends, Walk<AnyCut>& walk) {
  const std::span<const TreeNode> nodes = walk.view.nodes;
  bool has_bits = false;
  for (const TreeNode& node : nodes) {
    if (node.is_leaf()) continue;
    const Column column = Columns::of(slab, node.feature);
    if (column.codes == nullptr && column.bits == nullptr) return;
    has_bits = has_bits || column.bits != nullptr;
  }
  const auto end_of = [&](int level) {
    return level < walk.depth ? ends[level] : static_cast<int32_t>(nodes.size());
  };
  int levels = 0;
  while (levels < walk.depth && end_of(levels + 1) <= max_codes &&
         (end_of(levels + 1) - end_of(levels)) / 2 <= blended_splits_per_level * 3 / 4)
    ++levels;
  if (has_bits && levels < walk.depth) {  // they cannot be walked
    const bool is_small = walk.view.values.size() <= max_codes &&
                          std::ssize(nodes) / 2 <= blended_splits_per_level * walk.depth;
    levels = is_small ? walk.depth : 0;
  }
  if (levels == 0) return;
  walk.blended_levels = levels;
  walk.blended_nodes = ends[levels - 1];
  walk.columns = byte_columns(slab, walk.view);
  if (walk.blends_all()) return;
  for (const TreeNode& node : nodes)
    walk.column_of_node.push_back(node.is_leaf() ? walk.columns[0] : Columns::of(slab, node.feature).codes);
}

ServedTree served_by(std::span<const TreeNode> walked, const TreeView& view) {
  // Until its turn, a node holds its twin in `view`, or the leaf there that is above it.
  std::vector<int32_t> rows(walked.size() + 2);
  for (size_t at = 0; at < walked.size(); ++at) {
    const int32_t index = rows[at];
    const TreeNode& twin = view.nodes[index];
    const size_t left = walked[at].is_leaf() ? walked.size() : walked[at].left;
    rows[left] = twin.is_leaf() ? index : twin.left;
    rows[left + 1] = twin.is_leaf() ? index : twin.left + 1;
    rows[at] = twin.left;
  }
  return {view, std::move(rows)};
}

// For the first of `views`, from which the others are cut.
template <class AnyCut>
AnyWalk plan_walk(const Slab& slab, std::span<const TreeView> views, const FitRows& fit) {
  const TreeView& view = views[0];
  Walk<AnyCut> walk{view};
  walk.nodes.reserve(view.nodes.size());
  for (const TreeNode& node : view.nodes) {
    if (node.is_leaf()) {
      walk.nodes.push_back({0, static_cast<int32_t>(walk.nodes.size()), AnyCut()});
    } else {
      walk.nodes.push_back(
          {node.feature, node.left, cut_of<AnyCut>(slab.features[node.feature], view, node)});
    }
  }
  const std::vector<int32_t> ends = level_ends(view.nodes);
  walk.depth = static_cast<int>(ends.size());
  if (fit.tracked.empty() && view.width == 1 && views.size() == 1) plan_blend(slab, ends, walk);
  for (const TreeView& served : views) walk.served.push_back(served_by(view.nodes, served));
  return walk;
}

// Some of the rows of a block, and the leaf that each gets to.
struct Reached {
  int32_t count = 0;
  std::array<int32_t, block_rows> rows;
  std::array<int32_t, block_rows> leaves;
};

void add_values(std::span<const ServedTree> trees, const Reached& reached, std::span<FitRows> fits) {
  for (const auto& [tree, value_rows] : trees) {
    FitRows& fit = fits[tree.fit];
    for (int64_t k = 0; k < tree.width; ++k) {
      float* margins = fit.margins.data() + (tree.first_output + k) * fit.rows;
      const float* values = tree.values.data() + k;
      for (int32_t i = 0; i < reached.count; ++i)
        margins[reached.rows[i]] += values[int64_t{value_rows[reached.leaves[i]]} * tree.width];
    }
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
    for (int32_t i = 0; i < together; ++i) reached.leaves[first + i] = static_cast<int32_t>(at[i]);
  }
}

// ---- Small trees over columns: from the leaves up, each split chooses between its children's answers.

constexpr int32_t blend_rows = 512;  // of columns of bytes, which then stay in L1
using Answers = std::array<int8_t, block_rows>;

// low(i) and high(i) give a vector of the children's answers. `rows` is a multiple of 64, as columns are.
template <class AnyCut, class Low, class High>
HWY_INLINE void choose(Column column, const AnyCut& cut, int32_t begin, int32_t rows, const Low& low,
                       const High& high, int8_t* answers) {
  const Bytes tag;
  const auto each_vector = [&](const auto& answer) HWY_ATTR {
    for (int32_t word = 0; word < rows; word += 64) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 64; i += hn::Lanes(tag)) hn::Store(answer(word + i), tag, answers + word + i);
    }
  };
  if (column.codes != nullptr) {
    return each_vector([=, goes_right = in_vectors(cut), codes = column.codes + begin](size_t i)
                           HWY_ATTR { return hn::IfThenElse(goes_right(codes + i), high(i), low(i)); });
  }
  const BitCut bit_cut(cut);
  each_vector([=, bits = column.bits + begin / 64](size_t i) HWY_ATTR {
    const uint64_t right = bit_cut.right_of(bits[i / 64]) >> (i % 64);
    return hn::IfThenElse(hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&right)), high(i), low(i));
  });
}

// The next rows of the columns that a tree reads. All at once, they would stall the blend that they overlap.
struct NextRows {
  std::span<const uint8_t* const> columns;
  int64_t begin;

  void fetch_a_column() {
    if (columns.empty()) return;
    for (int32_t row = 0; row < blend_rows; row += 64) prefetch(columns[0] + begin + row);
    columns = columns.subspan(1);
  }
};

// The node is not a leaf.
template <class AnyCut>
void blend(const Slab& slab, const Walk<AnyCut>& walk, int32_t index, int32_t begin, int32_t rows,
           int8_t* answers, NextRows& next) {
  const WalkNode<AnyCut>& node = walk.nodes[index];
  const auto with_answers = [&](int32_t child, int8_t* room, const auto& use) HWY_ATTR {
    if (const TreeNode& last = walk.view.nodes[child]; last.is_leaf() || child >= walk.blended_nodes) {
      const auto answer = static_cast<int8_t>(walk.blends_all() ? last.left : child);
      return use([answer](size_t) HWY_ATTR { return hn::Set(Bytes(), answer); });
    }
    blend(slab, walk, child, begin, rows, room, next);
    use([room](size_t i) HWY_ATTR { return hn::Load(Bytes(), room + i); });
  };
  alignas(64) Answers on_right;
  with_answers(node.left, answers, [&](const auto& low) HWY_ATTR {
    with_answers(node.left + 1, on_right.data(), [&](const auto& high) HWY_ATTR {
      next.fetch_a_column();
      choose(Columns::of(slab, node.feature), node.cut, begin, rows, low, high, answers);
    });
  });
}

// Takes `rows` from the nodes that a blend gave them down to their leaves, a level at a time.
template <class AnyCut>
void walk_on(const Walk<AnyCut>& walk, const Answers& starts, int32_t begin, int32_t rows,
             float* __restrict margins) {
  std::array<int32_t, blend_rows> at;
  for (int32_t i = 0; i < rows; ++i) at[i] = static_cast<uint8_t>(starts[i]);
  const WalkNode<AnyCut>* nodes = walk.nodes.data();
  const uint8_t* const* columns = walk.column_of_node.data();
  for (int level = walk.blended_levels; level < walk.depth; ++level) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows; ++i) {
      const WalkNode<AnyCut>& node = nodes[at[i]];
      at[i] = node.left + (node.cut.goes_right(columns[at[i]][begin + i]) ? 1 : 0);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // or the compiler gathers, which is slower
    }
  }
  for (int32_t i = 0; i < rows; ++i) margins[i] += walk.view.values[walk.view.nodes[at[i]].left];
}

template <class AnyCut>
void add_blended(const Slab& slab, const Walk<AnyCut>& walk, FitRows& fit, int32_t begin, int32_t end) {
  alignas(64) Answers answers;
  const float* __restrict values = walk.view.values.data();
  for (int32_t rows = 0; begin < end; begin += rows) {
    rows = std::min(walk.columns.empty() ? block_rows : blend_rows, end - begin);
    NextRows next{walk.columns, begin + rows};
    blend(slab, walk, 0, begin, divide_up(rows, 64) * 64, answers.data(), next);
    while (!next.columns.empty()) next.fetch_a_column();
    float* __restrict margins = fit.margins.data() + walk.view.first_output * fit.rows + begin;
    if (walk.blends_all()) {
      for (int32_t i = 0; i < rows; ++i) margins[i] += values[static_cast<uint8_t>(answers[i])];
    } else {
      walk_on(walk, answers, begin, rows, margins);
    }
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
    const BitCut bit_cut(node.cut);
    const uint64_t* bits = column.bits + begin / 64;
    for (int32_t w = 0; w < words; ++w) right.bits[w] = rows.bits[w] & bit_cut.right_of(bits[w]);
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
        reached.leaves[count++] = rows.node;
      }
    }
    pending.pop_back();
  }
  reached.count = count;
}

template <class AnyCut>
void walk_block(const Slab& slab, const Walk<AnyCut>& walk, const FitRows& fit, int32_t begin, int32_t end,
                Reached& reached) {
  (slab.sparse ? walk_sets<AnyCut> : walk_rows<AnyCut>)(slab, walk, fit, begin, end, reached);
}

template <class AnyCut>
void add_tree(const Slab& slab, const Walk<AnyCut>& walk, std::span<FitRows> fits, int64_t first_row,
              int64_t last_row) {
  FitRows& fit = fits[walk.view.fit];
  Reached reached;
  for (int64_t row = first_row; row < last_row; row += block_rows) {
    const auto begin = static_cast<int32_t>(row);
    const auto end = static_cast<int32_t>(std::min(last_row, row + block_rows));
    if (walk.blended_levels > 0) {
      add_blended(slab, walk, fit, begin, end);
      continue;
    }
    walk_block(slab, walk, fit, begin, end, reached);
    add_values(walk.served, reached, fits);
  }
}

// Many threads on few rows would each load every tree. So each takes whole trees and notes the rows' leaves,
// and the values are then added in the trees' order.
void add_tree_by_tree(const Slab& slab, std::span<const AnyWalk> walks, std::span<FitRows> fits,
                      int threads) {
  const int64_t blocks = divide_up<int64_t>(slab.rows, block_rows);
  const int64_t together = std::min<int64_t>(threads, std::ssize(walks));
  const Buffer<Reached> reached(together * blocks);
  for (; !walks.empty(); walks = walks.subspan(std::min<size_t>(together, walks.size()))) {
    const int64_t trees = std::min(together, std::ssize(walks));
    parallel_for(threads, trees, [&](int64_t tree, int) {
      for (int32_t begin = 0; begin < slab.rows; begin += block_rows) {
        std::visit(
            [&](const auto& walk) {
              walk_block(slab, walk, fits[walk.view.fit], begin, std::min(slab.rows, begin + block_rows),
                         reached.data()[tree * blocks + begin / block_rows]);
            },
            walks[tree]);
      }
    });
    parallel_for(threads, blocks, [&](int64_t block, int) {
      for (int64_t tree = 0; tree < trees; ++tree) {
        std::visit(
            [&](const auto& walk) { add_values(walk.served, reached.data()[tree * blocks + block], fits); },
            walks[tree]);
      }
    });
  }
}

}  // namespace

void add_trees_for_target(const Slab& slab, std::span<const TreeView> trees, std::span<FitRows> fits,
                          int threads) {
  std::vector<std::vector<TreeView>> families(trees.size());
  for (size_t at = 0; at < trees.size(); ++at) {
    const bool is_walked = trees[at].cut_from < 0;
    std::vector<TreeView>& family = families[is_walked ? at : trees[at].cut_from];
    family.insert(is_walked ? family.begin() : family.end(), trees[at]);
  }
  std::erase_if(families, [](const auto& family) { return family.empty(); });
  std::vector<AnyWalk> walks(families.size());
  parallel_for(threads, std::ssize(walks), [&](int64_t index, int) {
    const TreeView& tree = families[index][0];
    walks[index] =
        (tree.sets.empty() ? plan_walk<Cut> : plan_walk<SetCut>)(slab, families[index], fits[tree.fit]);
  });
  constexpr size_t large_tree_nodes = 1024;
  if (threads >= 8 && std::ssize(walks) >= threads / 2 && families[0][0].nodes.size() >= large_tree_nodes &&
      slab.rows <= std::min(4 * threads, 128) * block_rows)
    return add_tree_by_tree(slab, walks, fits, threads);
  // Long stretches keep a large tree in the cache, and several to a thread even out the load.
  const int64_t blocks = std::clamp<int64_t>(slab.rows / (int64_t{block_rows} * 4 * threads), 1, 16);
  parallel_blocks(threads, slab.rows, blocks * block_rows, [&](int64_t begin, int64_t end, int) {
    for (const AnyWalk& any : walks)
      std::visit([&](const auto& walk) { add_tree(slab, walk, fits, begin, end); }, any);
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
