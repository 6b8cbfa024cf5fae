#include "kernels/cuda/margins.h"

#include "kernels/cuda/launch.cuh"

namespace coppice::cuda {
namespace {

constexpr int block_threads = 256;

struct FillArgs {
  FitView fit;
  const float* initial_margins;
  int32_t rows;
};

__global__ void fill_margins_kernel(FillArgs args) {
  for (int64_t row = thread_in_grid(); row < args.rows; row += threads_in_grid()) {
    for (int64_t k = 0; k < args.fit.outputs; ++k)
      args.fit.margins[k * args.rows + row] = args.initial_margins[k];
  }
}

// ---- gradient_max

constexpr int64_t round_tile_rows = int64_t{8} * warp_size;

struct Round {
  FitView fit;
  ObjectiveId objective;
  int32_t first_maximum;
  LossShape shape;
};

struct RoundArgs {
  const Round* rounds;
  int32_t* maxima;
  int64_t tiles;  // of all the rounds
  int32_t rows;
};

// A warp takes a tile. Each thread reads back only the predictions that it wrote.
__global__ void gradient_max_kernel(RoundArgs args) {
  const int64_t rows = args.rows;
  const int64_t tiles_per_fit = divide_up(rows, round_tile_rows);
  const auto highest = [](int32_t a, int32_t b) { return larger(a, b); };
  for (int64_t tile = warp_in_grid(); tile < args.tiles; tile += warps_in_grid()) {
    const auto [fit, objective, first_maximum, shape] = args.rounds[tile / tiles_per_fit];
    const int64_t begin = tile % tiles_per_fit * round_tile_rows;
    const int64_t end = smaller(begin + round_tile_rows, rows);
    for (int64_t row = begin + thread_in_warp(); row < end; row += warp_size) {
      predict_row(objective, fit.outputs, rows, fit.margins + row, fit.predictions + row);
    }
    for (int k = 0; k < fit.outputs; ++k) {
      int32_t g = 0;
      int32_t h = 0;
      for (int64_t row = begin + thread_in_warp(); row < end; row += warp_size) {
        const Gradient pair =
            gradient(objective, k, fit.predictions[k * rows + row], fit.labels[row], fit.weights[row], shape);
        g = larger(g, magnitude_bits(pair.g));
        h = larger(h, magnitude_bits(pair.h));
      }
      g = team_reduce(g, warp_size, highest);
      h = team_reduce(h, warp_size, highest);
      if (thread_in_warp() < 2) {
        atomicMax(&args.maxima[first_maximum + 2 * k + thread_in_warp()], thread_in_warp() == 0 ? g : h);
      }
    }
  }
}

// ---- add_trees

struct PackedTree {
  int64_t first_node;
  int64_t first_value;
  int64_t first_set;
  int32_t first_output;
  int32_t width;
};

struct FitTrees {
  FitView fit;
  int32_t begin;  // among the packed trees
  int32_t end;
};

struct AddArgs {
  SlabView slab;
  const FitTrees* fits;
  const PackedTree* trees;
  const TreeNode* nodes;
  const float* values;
  const CodeSet* sets;
  int64_t items;  // fits times rows
};

// One thread adds all of a fit's trees to a row, so they are added in order.
__global__ void add_trees_kernel(AddArgs args) {
  const int64_t rows = args.slab.rows;
  for (int64_t item = thread_in_grid(); item < args.items; item += threads_in_grid()) {
    const auto [fit, begin, end] = args.fits[item / rows];
    const auto row = static_cast<int32_t>(item % rows);
    if (fit.tracked != nullptr && fit.tracked[row] == 0) continue;
    for (int32_t t = begin; t < end; ++t) {
      const PackedTree tree = args.trees[t];
      const int64_t leaf = leaf_of(args.nodes + tree.first_node, args.sets + tree.first_set, args.slab, row);
      const float* values = args.values + tree.first_value + leaf * tree.width;
      for (int k = 0; k < tree.width; ++k) fit.margins[(tree.first_output + k) * rows + row] += values[k];
    }
  }
}

LaunchShape thread_each(int64_t items) { return {divide_up<int64_t>(items, block_threads), block_threads}; }

}  // namespace

void fill_margins(Stream& stream, const FitView& fit, int32_t rows, std::span<const float> initial_margins) {
  const auto [values] = stream.send(initial_margins);
  launch(stream, fill_margins_kernel, thread_each(rows), {fit, values, rows});
}

std::vector<int64_t> gradient_max(Stream& stream, std::span<const FitView> fits, int32_t rows,
                                  std::span<const FitRound> rounds) {
  std::vector<Round> described;
  int32_t count = 0;
  for (const FitRound& round : rounds) {
    described.push_back({fits[round.fit], round.objective, count, round.shape});
    count += 2 * fits[round.fit].outputs;
  }
  const auto [sent] = stream.send(described);
  auto* maxima = stream.scratch<int32_t>(count);
  stream.clear(maxima, count * sizeof(int32_t));
  const int64_t tiles = std::ssize(rounds) * divide_up<int64_t>(rows, round_tile_rows);
  launch(stream, gradient_max_kernel, thread_each(tiles * warp_size), {sent, maxima, tiles, rows});

  std::vector<int32_t> found(count);
  stream.download({{std::span(found), maxima}});
  return {found.begin(), found.end()};
}

void add_trees(Stream& stream, const SlabView& slab, std::span<const FitView> fits,
               std::span<const TreeView> trees) {
  if (slab.rows == 0) return;
  std::vector<std::vector<const TreeView*>> by_fit(fits.size());
  for (const TreeView& tree : trees) by_fit[tree.fit].push_back(&tree);

  std::vector<FitTrees> groups;
  std::vector<PackedTree> packed;
  std::vector<TreeNode> nodes;
  std::vector<float> values;
  std::vector<CodeSet> sets;
  const auto total = [&](auto part) {
    size_t size = 0;
    for (const TreeView& tree : trees) size += (tree.*part).size();
    return size;
  };
  nodes.reserve(total(&TreeView::nodes));
  values.reserve(total(&TreeView::values));
  for (size_t slot = 0; slot < fits.size(); ++slot) {
    if (by_fit[slot].empty()) continue;
    const auto begin = static_cast<int32_t>(packed.size());
    for (const TreeView* tree : by_fit[slot]) {
      packed.push_back(
          {std::ssize(nodes), std::ssize(values), std::ssize(sets), tree->first_output, tree->width});
      nodes.insert(nodes.end(), tree->nodes.begin(), tree->nodes.end());
      values.insert(values.end(), tree->values.begin(), tree->values.end());
      sets.insert(sets.end(), tree->sets.begin(), tree->sets.end());
    }
    groups.push_back({fits[slot], begin, static_cast<int32_t>(packed.size())});
  }
  const auto [sent_groups, sent_trees, sent_nodes, sent_values, sent_sets] =
      stream.send(groups, packed, nodes, values, sets);
  const int64_t items = std::ssize(groups) * slab.rows;
  launch(stream, add_trees_kernel, thread_each(items),
         {slab, sent_groups, sent_trees, sent_nodes, sent_values, sent_sets, items});
}

}  // namespace coppice::cuda
