// A block takes a tile of rows, counts where they go with ballots, and claims their places with one atomic.
// Tiles land in any order, which no sum can show.
#include "kernels/cuda/rows.h"

#include "kernels/cuda/tiles.cuh"

namespace coppice::cuda {
namespace {

constexpr int block_warps = 8;
constexpr int block_threads = block_warps * warp_size;
constexpr int thread_rows = 4;
constexpr int tile_rows = thread_rows * block_threads;
constexpr int sides = 2;

// In shared memory. A tile's rows go to two sides, or to the first alone.
struct Claims {
  int64_t positions[sides];            // NOLINT(modernize-avoid-c-arrays): std::array is for the host
  int32_t counts[sides][block_warps];  // NOLINT(modernize-avoid-c-arrays)
};

// Where a thread's i-th row lies in the tile. A warp's rows are consecutive.
__device__ __forceinline__ int place_in_tile(int i) {
  return (thread_in_block() / warp_size * thread_rows + i) * warp_size + thread_in_warp();
}

// A tile's entries, in the registers of a block.
struct HeldEntries {
  Entry entries[thread_rows];  // NOLINT(modernize-avoid-c-arrays)
  unsigned chosen[sides];      // NOLINT(modernize-avoid-c-arrays): a bit for each entry

  // The whole block calls it. Writes each side's entries, in order, from position claim(side, count) on.
  template <class Claim>
  __device__ __forceinline__ void write(Entry* to, const Claim& claim) const {
    Claims& claims = *reinterpret_cast<Claims*>(shared_memory);
    const int my_warp = thread_in_block() / warp_size;
    const int counts = team_sum(__popc(chosen[0]) | __popc(chosen[1]) << 16);
    if (thread_in_warp() < sides)
      claims.counts[thread_in_warp()][my_warp] = counts >> (16 * thread_in_warp()) & 0xffff;
    __syncthreads();
    if (const int side = thread_in_block(); side < sides) {
      int count = 0;
      for (const int32_t of_warp : claims.counts[side]) count += of_warp;
      claims.positions[side] = count > 0 ? claim(side, count) : 0;
    }
    __syncthreads();
    const unsigned lower_threads = (1U << thread_in_warp()) - 1;
#pragma unroll
    for (int side = 0; side < sides; ++side) {
      int64_t position = claims.positions[side];
      for (int warp = 0; warp < my_warp; ++warp) position += claims.counts[side][warp];
#pragma unroll
      for (int i = 0; i < thread_rows; ++i) {
        const bool is_chosen = ((chosen[side] >> i) & 1U) != 0;
        const unsigned writers = __ballot_sync(whole_warp, is_chosen);
        if (is_chosen) to[position + __popc(writers & lower_threads)] = entries[i];
        position += __popc(writers);
      }
    }
    __syncthreads();
  }
};

LaunchShape block_each(int64_t tiles) { return {tiles, block_threads, sizeof(Claims)}; }

// ---- start_trees

struct Root {
  FitView fit;
  bool is_forest;
  GradientRule boosting;
  ForestRule forest;
};

struct StartArgs {
  TreesView trees;
  const Root* roots;
  const RowRun* runs;
  int64_t tiles;  // of all the trees
  int32_t run_count;
  int32_t rows;
};

// Zeros for a row that is left out.
__device__ RowStatistic statistic_of(const StartArgs& args, const Root& root, int32_t row) {
  const float weight = root.fit.weights[row];
  if (!(weight > 0)) return {0, 0};
  const RowRun run =
      args.runs[last_at_most(args.run_count, row, [&](int32_t r) { return args.runs[r].local_begin; })];
  const GlobalRow global_row = split_row(run.global_begin + (row - run.local_begin));
  const float label = root.fit.labels[row];
  if (root.is_forest) {
    const RowStatistic drawn = forest_statistic(root.forest, label, weight, global_row);
    return drawn.weight > 0 ? drawn : RowStatistic{0, 0};
  }
  const GradientRule& rule = root.boosting;
  if (!is_sampled(rule, global_row)) return {0, 0};
  const float prediction = root.fit.predictions[int64_t{rule.output} * args.rows + row];
  return gradient_statistic(
      rule, gradient(rule.objective, rule.output, prediction, label, weight, rule.shape), global_row);
}

__global__ void start_trees_kernel(StartArgs args) {
  const int64_t tiles_per_tree = divide_up<int64_t>(args.rows, tile_rows);
  for (int64_t tile = blockIdx.x; tile < args.tiles; tile += gridDim.x) {
    const int64_t tree = tile / tiles_per_tree;
    HeldEntries held{};
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      const int64_t row = tile % tiles_per_tree * tile_rows + place_in_tile(i);
      if (row >= args.rows) continue;
      const RowStatistic statistic = statistic_of(args, args.roots[tree], static_cast<int32_t>(row));
      held.entries[i] = {static_cast<int32_t>(row), statistic};
      if (statistic.weight != 0 || statistic.value != 0) held.chosen[0] |= 1U << i;
    }
    held.write(args.trees.entries,
               [&](int /*side*/, int count) { return atomic_add(&args.trees.ranges[tree].end, count); });
  }
}

// ---- partition

struct PartitionArgs {
  SlabView slab;
  TreesView trees;
  const NodeSplit* splits;
  Tiles tiles;
};

// The children start empty at the two ends of their parent's place in the other half, and grow until they
// meet.
__global__ void plan_partition_kernel(PartitionArgs args) {
  RowRange* ranges = args.trees.ranges;
  for (int32_t s = thread_in_block(); s < args.tiles.tasks; s += threads_in_block()) {
    const NodeSplit& split = args.splits[s];
    const RowRange parent = ranges[split.parent];
    const int64_t shift = parent.begin < args.trees.half ? args.trees.half : -args.trees.half;
    ranges[split.left] = {parent.begin + shift, parent.begin + shift};
    ranges[split.right] = {parent.end + shift, parent.end + shift};
  }
  args.tiles.plan(tile_rows, [&](int32_t s) { return ranges[args.splits[s].parent]; });
}

// Without a branch between them, a dense slab's loads are in flight together.
template <bool Sparse>
__device__ __forceinline__ void look_up(SlabView slab, const HeldEntries& held, int32_t feature, int* codes) {
  slab.sparse = Sparse;
#pragma unroll
  for (int i = 0; i < thread_rows; ++i) codes[i] = slab.code(held.entries[i].row, feature);
}

__global__ void partition_kernel(PartitionArgs args) {
  RowRange* ranges = args.trees.ranges;
  Entry* entries = args.trees.entries;
  const int64_t tile_count = args.tiles.count();
  for (int64_t index = blockIdx.x; index < tile_count; index += gridDim.x) {
    const Tile tile = args.tiles.at(index, [&](int32_t s) { return ranges[args.splits[s].parent]; });
    const NodeSplit& split = args.splits[tile.task];
    const FeatureBins bins = args.slab.features[split.feature];
    HeldEntries held{};
    int codes[thread_rows];  // NOLINT(modernize-avoid-c-arrays)
#pragma unroll
    for (int i = 0; i < thread_rows; ++i)
      held.entries[i] = entries[smaller(tile.rows.begin + place_in_tile(i), tile.rows.end - 1)];
    if (args.slab.sparse) {
      look_up<true>(args.slab, held, split.feature, codes);
    } else {
      look_up<false>(args.slab, held, split.feature, codes);
    }
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      const unsigned bit = place_in_tile(i) < tile.rows.size() ? 1U << i : 0;
      const bool is_left =
          bins.categorical ? goes_left(codes[i], split.right_categories, split.missing_left, bins.value_bins)
                           : goes_left(codes[i], split.bin, split.missing_left, bins.value_bins);
      held.chosen[0] |= is_left ? bit : 0;
      held.chosen[1] |= is_left ? 0 : bit;
    }
    held.write(entries, [&](int side, int count) {
      int64_t* growing_end = side == 0 ? &ranges[split.left].end : &ranges[split.right].begin;
      return atomic_add(growing_end, side == 0 ? count : -count) - (side == 0 ? 0 : count);
    });
  }
}

// ---- transpose: a warp writes neighbouring bytes, and its reads find the same lines again in the cache.

struct TransposeArgs {
  SlabView slab;
  uint8_t* columns;
};

__global__ void transpose_kernel(TransposeArgs args) {
  const int64_t rows = args.slab.rows;
  for (int64_t row = thread_in_grid(); row < rows; row += threads_in_grid()) {
    for (int32_t feature = 0; feature < args.slab.feature_count; ++feature)
      args.columns[feature * rows + row] = args.slab.codes[row * args.slab.feature_count + feature];
  }
}

// ---- export_rows: tiles of one row, so that a tile's number is its place in the packet.

struct ExportArgs {
  TreesView trees;
  const RowsHandle* nodes;
  Tiles tiles;
  Entry* packet;
};

__global__ void plan_export_kernel(ExportArgs args) {
  args.tiles.plan(1, [&](int32_t n) { return args.trees.ranges[args.nodes[n]]; });
}

__global__ void export_rows_kernel(ExportArgs args) {
  const int64_t count = args.tiles.count();
  for (int64_t index = thread_in_grid(); index < count; index += threads_in_grid()) {
    const Tile tile = args.tiles.at(index, [&](int32_t n) { return args.trees.ranges[args.nodes[n]]; });
    args.packet[index] = args.trees.entries[tile.rows.begin];
  }
}

}  // namespace

void start_trees(Stream& stream, const ResidentSlab& slab, const TreesView& trees,
                 std::span<const FitView> fits, std::span<const TreeSpec> specs) {
  std::vector<Root> roots;
  roots.reserve(specs.size());
  for (const TreeSpec& spec : specs) {
    if (const auto* forest = std::get_if<ForestRule>(&spec.rows)) {
      roots.push_back({fits[spec.fit], true, {}, *forest});
    } else {
      roots.push_back({fits[spec.fit], false, std::get<GradientRule>(spec.rows), {}});
    }
  }
  const auto [sent] = stream.send(roots);
  const int32_t rows = slab.view().rows;
  const int64_t tiles = std::ssize(specs) * divide_up<int64_t>(rows, tile_rows);
  launch(stream, start_trees_kernel, block_each(tiles),
         {trees, sent, slab.runs(), tiles, slab.run_count(), rows});
}

void partition(Stream& stream, const SlabView& slab, const TreesView& trees,
               std::span<const NodeSplit> splits) {
  if (splits.empty()) return;
  const auto [sent] = stream.send(splits);
  const PartitionArgs args{slab, trees, sent, Tiles::in_scratch(stream, splits.size())};
  launch(stream, plan_partition_kernel, args.tiles.planning(), args);
  launch(stream, partition_kernel, block_each(trees.half / tile_rows + std::ssize(splits)), args);
}

void transpose(Stream& stream, const SlabView& dense, uint8_t* columns) {
  launch(stream, transpose_kernel, {divide_up<int64_t>(dense.rows, block_threads), block_threads},
         {dense, columns});
}

RowPacket export_rows(Stream& stream, const TreesView& trees, std::span<const RowsHandle> nodes) {
  if (nodes.empty()) return {};
  const auto [sent] = stream.send(nodes);
  ExportArgs args{trees, sent, Tiles::in_scratch(stream, nodes.size()), nullptr};
  launch(stream, plan_export_kernel, args.tiles.planning(), args);
  std::vector<int64_t> starts(nodes.size() + 1);
  stream.download({{std::span(starts), args.tiles.starts}});

  RowPacket packet;
  for (size_t n = 0; n < nodes.size(); ++n)
    packet.counts.push_back(static_cast<int32_t>(starts[n + 1] - starts[n]));
  packet.entries.resize(starts.back());
  DeviceArray<Entry> gathered(stream);
  gathered.reserve(starts.back());
  args.packet = gathered.data();
  launch(stream, export_rows_kernel, {divide_up<int64_t>(starts.back(), block_threads), block_threads}, args);
  stream.download({{std::span(packet.entries), gathered.data()}});
  return packet;
}

}  // namespace coppice::cuda
