// A warp takes a tile of rows, counts where they go with ballots, and claims their places with one atomic.
// Tiles land in any order, which no sum can show.
#include "kernels/cuda/rows.h"

#include "kernels/cuda/tiles.cuh"

namespace coppice::cuda {
namespace {

constexpr int block_warps = 8;
constexpr int thread_rows = 4;
constexpr int tile_rows = thread_rows * warp_size;

// Up to `thread_rows` entries in each thread of a warp, in registers.
struct HeldEntries {
  Entry entries[thread_rows];  // NOLINT(modernize-avoid-c-arrays): std::array is for the host

  // Writes those whose bit is set in `chosen`, in order, from position claim(count) on.
  template <class Claim>
  __device__ __forceinline__ void write(unsigned chosen, Entry* to, const Claim& claim) const {
    const int count = team_sum(__popc(chosen));
    if (count == 0) return;
    int64_t position = __shfl_sync(whole_warp, thread_in_warp() == 0 ? claim(count) : 0, 0);
    const unsigned lower_threads = (1U << thread_in_warp()) - 1;
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      const bool is_chosen = ((chosen >> i) & 1U) != 0;
      const unsigned writers = __ballot_sync(whole_warp, is_chosen);
      if (is_chosen) to[position + __popc(writers & lower_threads)] = entries[i];
      position += __popc(writers);
    }
  }
};

LaunchShape warp_each(int64_t tiles) {
  return {divide_up<int64_t>(tiles, block_warps), block_warps * warp_size};
}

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
  return gradient_statistic(rule, gradient(rule.objective, rule.output, prediction, label, weight),
                            global_row);
}

__global__ void start_trees_kernel(StartArgs args) {
  const int64_t tiles_per_tree = divide_up<int64_t>(args.rows, tile_rows);
  for (int64_t tile = warp_in_grid(); tile < args.tiles; tile += warps_in_grid()) {
    const int64_t tree = tile / tiles_per_tree;
    HeldEntries held{};
    unsigned kept = 0;
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      const int64_t row = tile % tiles_per_tree * tile_rows + (i * warp_size + thread_in_warp());
      if (row >= args.rows) continue;
      const RowStatistic statistic = statistic_of(args, args.roots[tree], static_cast<int32_t>(row));
      held.entries[i] = {static_cast<int32_t>(row), statistic};
      if (statistic.weight != 0 || statistic.value != 0) kept |= 1U << i;
    }
    held.write(kept, args.trees.entries,
               [&](int count) { return atomic_add(&args.trees.ranges[tree].end, count); });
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

__global__ void partition_kernel(PartitionArgs args) {
  RowRange* ranges = args.trees.ranges;
  Entry* entries = args.trees.entries;
  const int64_t tile_count = args.tiles.count();
  for (int64_t index = warp_in_grid(); index < tile_count; index += warps_in_grid()) {
    const Tile tile = args.tiles.at(index, [&](int32_t s) { return ranges[args.splits[s].parent]; });
    const NodeSplit& split = args.splits[tile.task];
    const FeatureBins bins = args.slab.features[split.feature];
    HeldEntries held{};
    unsigned left = 0;
    unsigned right = 0;
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      const int64_t position = tile.rows.begin + (i * warp_size + thread_in_warp());
      if (position >= tile.rows.end) continue;
      held.entries[i] = entries[position];
      const int code = args.slab.code(held.entries[i].row, split.feature);
      const bool is_left = bins.categorical
                               ? goes_left(code, split.right_categories, split.missing_left, bins.value_bins)
                               : goes_left(code, split.bin, split.missing_left, bins.value_bins);
      left |= is_left ? 1U << i : 0;
      right |= is_left ? 0 : 1U << i;
    }
    held.write(left, entries, [&](int count) { return atomic_add(&ranges[split.left].end, count); });
    held.write(right, entries,
               [&](int count) { return atomic_add(&ranges[split.right].begin, -count) - count; });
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
  launch(stream, start_trees_kernel, warp_each(tiles),
         {trees, sent, slab.runs(), tiles, slab.run_count(), rows});
}

void partition(Stream& stream, const SlabView& slab, const TreesView& trees,
               std::span<const NodeSplit> splits) {
  if (splits.empty()) return;
  const auto [sent] = stream.send(splits);
  const PartitionArgs args{slab, trees, sent, Tiles::in_scratch(stream, splits.size())};
  launch(stream, plan_partition_kernel, Tiles::planning, args);
  launch(stream, partition_kernel, warp_each(trees.half / tile_rows + std::ssize(splits)), args);
}

RowPacket export_rows(Stream& stream, const TreesView& trees, std::span<const RowsHandle> nodes) {
  if (nodes.empty()) return {};
  const auto [sent] = stream.send(nodes);
  ExportArgs args{trees, sent, Tiles::in_scratch(stream, nodes.size()), nullptr};
  launch(stream, plan_export_kernel, Tiles::planning, args);
  std::vector<int64_t> starts(nodes.size() + 1);
  stream.download({{std::span(starts), args.tiles.starts}});

  RowPacket packet;
  for (size_t n = 0; n < nodes.size(); ++n)
    packet.counts.push_back(static_cast<int32_t>(starts[n + 1] - starts[n]));
  packet.entries.resize(starts.back());
  DeviceArray<Entry> gathered(stream);
  gathered.reserve(starts.back());
  args.packet = gathered.data();
  launch(stream, export_rows_kernel, warp_each(divide_up<int64_t>(starts.back(), warp_size)), args);
  stream.download({{std::span(packet.entries), gathered.data()}});
  return packet;
}

}  // namespace coppice::cuda
