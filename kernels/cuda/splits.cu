// First each warp scans one bundle of a node's features; then one warp for each node picks among its bundles.
#include "kernels/cuda/splits.h"

#include "kernels/cuda/feature_scan.cuh"

namespace coppice::cuda {
namespace {

constexpr int most_block_warps = 4;
constexpr int64_t most_global_workspace = int64_t{8} << 20U;  // int64s

struct SplitArgs {
  SlabView slab;
  TreesView trees;
  const int64_t* pool;
  const Node* nodes;
  const ListedFeature* lists;
  const int64_t* first_bundle;  // by node, and then their count
  Candidate* candidates;        // by bundle
  Split* splits;
  int64_t* sums;
  int64_t* global_workspace;  // null if the warps' workspaces fit in shared memory
  int64_t warp_workspace;     // int64s
  int32_t node_count;
  int32_t width;  // of the team that scans a feature of a histogram in the pool
};

// ---- The scan

// A bundle is one feature for each team.
__device__ Candidate scan_histogram(const SplitArgs& args, const Node& node, const SplitRule& rule,
                                    int32_t bundle, int64_t* workspace) {
  const Candidates features = candidates_of(node);
  const int32_t position = (bundle * warp_size + thread_in_warp()) / args.width;
  const int64_t* hist = args.pool + node.hist;
  const int64_t* slots = hist;
  FeatureBins bins{.value_bins = 0};
  if (position < features.count(args.slab.feature_count)) {
    const ListedFeature listed = features.at(position, args.lists, args.slab.features);
    bins = args.slab.features[listed.feature];
    slots += int64_t{listed.offset} * rule.lanes;
  }
  const FeatureScan scan(rule, bins, slots, hist + int64_t{node.slots} * rule.lanes, workspace, args.width);
  return best_of_warp(scan.best(position), args.width, node.first_varying_only);
}

// A bundle is one feature, whose histogram the warp sums in its own workspace, with a slot for every code.
__device__ Candidate scan_rows(const SplitArgs& args, const Node& node, const SplitRule& rule,
                               int32_t position, int64_t* workspace) {
  const int32_t feature = candidates_of(node).at(position, args.lists, args.slab.features).feature;
  FeatureBins bins = args.slab.features[feature];
  bins.absent_code = -1;
  const int32_t cells = bins.codes() * rule.lanes;
  int64_t* slots = workspace + scan_workspace(rule.lanes);
  int64_t* total = slots + cells;

  __syncwarp();
  for (int32_t cell = thread_in_warp(); cell < cells; cell += warp_size) slots[cell] = 0;
  __syncwarp();
  const RowRange rows = args.trees.ranges[node.rows];
  for (int64_t i = rows.begin + thread_in_warp(); i < rows.end; i += warp_size) {
    const Entry entry = args.trees.entries[i];
    const int32_t first = args.slab.code(entry.row, feature) * rule.lanes;
    for_each_lane(rule, entry.statistic,
                  [&](int lane, int64_t amount) { atomic_add_by_halves(&slots[first + lane], amount); });
  }
  __syncwarp();
  for (int lane = 0; lane < rule.lanes; ++lane) {
    int64_t sum = 0;
    for (int code = thread_in_warp(); code < bins.codes(); code += warp_size)
      sum += slots[code * rule.lanes + lane];
    sum = team_sum(sum);
    if (thread_in_warp() == 0) total[lane] = sum;
  }
  __syncwarp();
  return FeatureScan(rule, bins, slots, total, workspace, warp_size).best(position);
}

template <bool InShared>
__global__ void scan_kernel(SplitArgs args) {
  int64_t* workspace = InShared ? shared_memory + thread_in_block() / warp_size * args.warp_workspace
                                : args.global_workspace + warp_in_grid() * args.warp_workspace;
  const int64_t bundles = args.first_bundle[args.node_count];
  for (int64_t index = warp_in_grid(); index < bundles; index += warps_in_grid()) {
    const int32_t n = last_at_most(args.node_count, index, [&](int32_t i) { return args.first_bundle[i]; });
    const Node node = args.nodes[n];
    const SplitRule rule = args.trees.rules[node.tree];
    const auto bundle = static_cast<int32_t>(index - args.first_bundle[n]);
    const Candidate best = node.summed == Summed::from_rows
                               ? scan_rows(args, node, rule, bundle, workspace)
                               : scan_histogram(args, node, rule, bundle, workspace);
    if (thread_in_warp() == 0) args.candidates[index] = best;
  }
}

// ---- The choice

struct LaneSums {
  int64_t total = 0;
  int64_t left = 0;
};

__device__ bool is_left(const Split& split, const FeatureBins& bins, int code) {
  return goes_left(code, split.bin, split.missing == MissingSide::left, bins.value_bins);
}

__device__ LaneSums sums_from_rows(const SplitArgs& args, const Node& node, const Split& split, int lane) {
  const RowRange rows = args.trees.ranges[node.rows];
  LaneSums sums;
  for (int64_t i = rows.begin + thread_in_warp(); i < rows.end; i += warp_size) {
    const Entry entry = args.trees.entries[i];
    int64_t amount = 0;
    for_each_lane(args.trees.rules[node.tree], entry.statistic, [&](int added_to, int64_t added) {
      if (added_to == lane) amount += added;
    });
    sums.total += amount;
    if (amount == 0 || split.feature < 0) continue;
    if (is_left(split, args.slab.features[split.feature], args.slab.code(entry.row, split.feature)))
      sums.left += amount;
  }
  return {team_sum(sums.total), team_sum(sums.left)};
}

// Sums the side that the absent code is not on, since only that side is all stored.
__device__ LaneSums sums_from_histogram(const SplitArgs& args, const Node& node, const Split& split,
                                        int32_t first_slot, int lane) {
  const int64_t lanes = args.trees.lanes;
  const int64_t* hist = args.pool + node.hist + lane;
  const int64_t total = hist[node.slots * lanes];
  if (split.feature < 0) return {total, 0};
  const FeatureBins bins = args.slab.features[split.feature];
  const bool absent_is_left = bins.absent_code >= 0 && is_left(split, bins, bins.absent_code);
  int64_t side = 0;
  for (int slot = thread_in_warp(); slot < bins.slots(); slot += warp_size) {
    if (is_left(split, bins, bins.code_of(slot)) != absent_is_left) side += hist[(first_slot + slot) * lanes];
  }
  side = team_sum(side);
  return {total, absent_is_left ? total - side : side};
}

__global__ void choose_kernel(SplitArgs args) {
  const int64_t lanes = args.trees.lanes;
  for (int64_t n = warp_in_grid(); n < args.node_count; n += warps_in_grid()) {
    const Node node = args.nodes[n];
    Candidate best;
    for (int64_t i = args.first_bundle[n] + thread_in_warp(); i < args.first_bundle[n + 1]; i += warp_size) {
      best = better_of(best, args.candidates[i], node.first_varying_only);
    }
    best = best_of_warp(best, 1, node.first_varying_only);

    Split split;
    ListedFeature listed;
    if (best.score > no_score) {
      listed = candidates_of(node).at(best.position, args.lists, args.slab.features);
      split = {best.score, listed.feature, best.bin, best.missing};
    }
    split.varies = best.varies && args.trees.rules[node.tree].criterion != Criterion::gradient;
    if (thread_in_warp() == 0) args.splits[n] = split;

    for (int lane = 0; lane < lanes; ++lane) {
      const LaneSums sums = node.summed == Summed::from_rows
                                ? sums_from_rows(args, node, split, lane)
                                : sums_from_histogram(args, node, split, listed.offset, lane);
      if (thread_in_warp() < 2) {
        args.sums[(2 * n + thread_in_warp()) * lanes + lane] = thread_in_warp() == 0 ? sums.total : sums.left;
      }
    }
  }
}

// ---- The host's part

// About four bins for each thread: a warp for a continuous feature, and one thread for a bit.
int team_width(const ResidentSlab& slab) {
  int width = 1;
  while (width < warp_size && 4 * width < slab.mean_codes()) width *= 2;
  return width;
}

int64_t warp_workspace(const ResidentSlab& slab, int lanes, bool from_rows) {
  return scan_workspace(lanes) + (from_rows ? int64_t{slab.most_codes() + 1} * lanes : 0);
}

int64_t workspaces_in_shared(const Gpu& gpu, int64_t workspace) {
  return gpu.shared_bytes / (workspace * static_cast<int64_t>(sizeof(int64_t)));
}

void scan(Stream& stream, SplitArgs args, int64_t bundles) {
  const int64_t fitting = workspaces_in_shared(stream.gpu(), args.warp_workspace);
  const int warps =
      fitting > 0 ? static_cast<int>(smaller<int64_t>(fitting, most_block_warps)) : most_block_warps;
  const int64_t block_workspace = warps * args.warp_workspace;
  LaunchShape shape{smaller(divide_up<int64_t>(bundles, warps), most_blocks(stream)), warps * warp_size};
  if (fitting > 0) {
    shape.shared_bytes = block_workspace * sizeof(int64_t);
    launch(stream, scan_kernel<true>, shape, args);
    return;
  }
  shape.blocks = smaller(shape.blocks, divide_up(most_global_workspace, block_workspace));
  DeviceArray<int64_t> workspace(stream);
  workspace.reserve(shape.blocks * block_workspace);
  args.global_workspace = workspace.data();
  launch(stream, scan_kernel<false>, shape, args);
}

}  // namespace

void best_splits(Stream& stream, const ResidentSlab& slab, const TreesView& trees, const int64_t* pool,
                 Step step, std::span<Split> splits, std::span<int64_t> sums) {
  if (step.nodes.empty()) return;
  const int width = team_width(slab);
  bool any_from_rows = false;
  std::vector<int64_t> first_bundle{0};
  for (const Node& node : step.nodes) {
    const bool from_rows = node.summed == Summed::from_rows;
    const int32_t features = candidates_of(node).count(slab.view().feature_count);
    first_bundle.push_back(first_bundle.back() + divide_up(features, from_rows ? 1 : warp_size / width));
    any_from_rows = any_from_rows || from_rows;
  }
  const int64_t node_count = std::ssize(step.nodes);
  const int64_t bundles = first_bundle.back();
  const int64_t sum_count = 2 * node_count * trees.lanes;

  static_assert(sizeof(Candidate) == 2 * sizeof(int64_t) && sizeof(Split) == 2 * sizeof(int64_t));
  auto* scratch = stream.scratch<int64_t>(2 * bundles + 2 * node_count + sum_count);
  const auto [nodes, lists, sent_first_bundle] = stream.send(step.nodes, step.lists, first_bundle);
  const SplitArgs args{.slab = slab.view(),
                       .trees = trees,
                       .pool = pool,
                       .nodes = nodes,
                       .lists = lists,
                       .first_bundle = sent_first_bundle,
                       .candidates = reinterpret_cast<Candidate*>(scratch),
                       .splits = reinterpret_cast<Split*>(scratch + 2 * bundles),
                       .sums = scratch + 2 * bundles + 2 * node_count,
                       .global_workspace = nullptr,
                       .warp_workspace = warp_workspace(slab, trees.lanes, any_from_rows),
                       .node_count = static_cast<int32_t>(node_count),
                       .width = width};
  scan(stream, args, bundles);
  launch(stream, choose_kernel,
         {divide_up<int64_t>(node_count, most_block_warps), most_block_warps * warp_size}, args);
  stream.download({{splits.first(node_count), args.splits}, {sums.first(sum_count), args.sums}});
}

// One warp reads all the node's rows for each feature, so the limits keep that to a few dozen turns. A
// histogram of every feature is harder to beat: half of them come from a subtraction, and sparse rows are
// read just once.
int64_t from_rows_limit(const Gpu& gpu, const ResidentSlab& slab, int lanes, Summed instead_of) {
  if (workspaces_in_shared(gpu, warp_workspace(slab, lanes, true)) == 0) return 0;
  if (instead_of == Summed::listed_features) return 1024;
  return slab.view().sparse ? 0 : 256;
}

}  // namespace coppice::cuda
