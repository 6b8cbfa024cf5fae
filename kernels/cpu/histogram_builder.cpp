#include "kernels/cpu/histogram_builder.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "kernels/api/cpu_tiles.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

constexpr int pieces_per_thread = 6;
// Some rows' sums must be added to the others', which costs about as much as this many rows do...
constexpr int64_t fewest_merged_rows = int64_t{2} * max_codes;
constexpr int64_t fewest_part_rows = 32 * fewest_merged_rows;  // ...so this many hide it
constexpr int64_t fewest_swept_rows = 8 * fewest_merged_rows;  // a sweep merges without a copy

int64_t tile_count(const SlabView& slab) { return divide_up(slab.feature_count, tile_features); }

// Every feature of a dense slab has slots, so a tile's features are neighbours in the list too.
NodeTask share_of_features(NodeTask task, int64_t part, int64_t parts) {
  if (parts == 1) return task;
  const auto edge = [&](int64_t index) {
    return task.features.begin() +
           std::min<int64_t>(tile_count(task.slab) * index / parts * tile_features, task.slab.feature_count);
  };
  task.features = {edge(part), edge(part + 1)};
  task.sums_total = part == 0;
  return task;
}

// A sparse slab's histogram may be far smaller for the values that a row has.
int64_t rows_like_a_merge(const SlabView& slab) {
  if (!slab.sparse) return fewest_merged_rows;
  const int64_t values = std::max<int64_t>(slab.row_starts[slab.rows], 1);
  return std::clamp<int64_t>(2 * int64_t{slab.slots} * slab.rows / values, 64, fewest_merged_rows);
}

// The shards are divided first, because each share of the features gathers the rows again.
BundleShare share_of_bundle(const NodeTask& any, int64_t part, int64_t parts) {
  const int64_t shards = std::ssize(any.rows);
  const int64_t by_rows = std::min(parts, shards);
  const int64_t by_features = parts / by_rows;
  const int64_t features = any.slab.feature_count;
  return {static_cast<int>(shards * (part % by_rows) / by_rows),
          static_cast<int>(shards * (part % by_rows + 1) / by_rows),
          static_cast<int32_t>(features * (part / by_rows) / by_features),
          static_cast<int32_t>(features * (part / by_rows + 1) / by_features)};
}

void merge(const int64_t* sums, const NodeTask& task, SharedHistogram& shared) {
  const std::scoped_lock lock(shared.mutex);
  if (std::exchange(shared.begun, true)) {
    std::transform(sums, sums + task.histogram_size(), task.histogram, task.histogram, std::plus());
  } else {
    std::copy_n(sums, task.histogram_size(), task.histogram);
  }
}

}  // namespace

void HistogramBuilder::build(std::span<const NodeTask> tasks) {
  tasks_ = tasks;
  std::vector<SharedHistogram> shared(tasks.size());
  plan(shared);
  parallel_for(threads_, std::ssize(pieces_),
               [&](int64_t index, int worker) { build_piece(pieces_[index], shared, workers_[worker]); });
}

// Several pieces for each thread and the largest first, so that the threads finish together.
void HistogramBuilder::plan(std::span<SharedHistogram> shared) {
  int64_t all_rows = 0;
  for (const NodeTask& task : tasks_) all_rows += rows_in(task.rows);
  share_ =
      std::max<int64_t>(threads_ == 1 ? all_rows : all_rows / (int64_t{pieces_per_thread} * threads_), 1);
  pieces_.clear();
  sweeps_.clear();
  bundles_ = choose_bundles(tasks_, by_slot_ != nullptr);
  is_bundled_.assign(tasks_.size(), false);
  for (int64_t index = 0; index < std::ssize(bundles_); ++index) plan_bundle(index);
  for (int shard = 0; shard < std::ssize(tasks_[0].rows); ++shard) plan_sweeps(shard, shared);
  for (int64_t index = 0; index < std::ssize(tasks_); ++index) plan_node(index);
  if (threads_ > 1) std::ranges::sort(pieces_, std::greater(), &Piece::work);
}

void HistogramBuilder::plan_bundle(int64_t index) {
  int64_t rows = 0;
  for (const int32_t node : bundles_[index]) {
    is_bundled_[node] = true;
    rows += rows_in(tasks_[node].rows);
  }
  const int64_t shards = std::ssize(tasks_[0].rows);
  const int64_t tiles = tasks_[0].slab.sparse ? 1 : tile_count(tasks_[0].slab);
  const int64_t wanted = std::max<int64_t>(1, 2 * rows / (share_ * pieces_per_thread));
  const int64_t parts = wanted <= shards ? wanted : shards * std::min(wanted / shards, tiles);
  add_pieces({Piece::Kind::bundle, index}, rows / 2, threads_ == 1 ? 1 : parts);
}

bool HistogramBuilder::joins_others(int64_t index, int shard) const {
  return is_bundled_[index] ? tasks_[index].rows[shard].is_marked() : suits_a_sweep(tasks_[index], shard);
}

void HistogramBuilder::plan_sweeps(int shard, std::span<SharedHistogram> shared) {
  const int64_t first = std::ssize(sweeps_);
  for (size_t i = 0; i < tasks_.size(); ++i) {
    if (is_bundled_[i] || !suits_a_sweep(tasks_[i], shard)) continue;
    if (std::ssize(sweeps_) == first || std::ssize(sweeps_.back()) == most_swept_nodes)
      sweeps_.emplace_back();
    sweeps_.back().push_back({&tasks_[i], &shared[i]});
  }
  for (int64_t index = first; index < std::ssize(sweeps_); ++index) {
    int64_t rows = 0;
    for (const SweptNode& node : sweeps_[index]) rows += node.task->rows[shard].size();
    add_halving_pieces({Piece::Kind::sweep, index, shard, rows});
  }
}

// A node that is too large for one thread is divided by its features, or else by its shards, or their rows.
void HistogramBuilder::plan_node(int64_t index) {
  const NodeTask& task = tasks_[index];
  const auto shards = static_cast<int>(task.rows.size());
  bool is_alone = true;
  for (int shard = 0; shard < shards && is_alone; ++shard) is_alone = !joins_others(index, shard);
  if (is_alone) {
    const int64_t rows = rows_in(task.rows);
    const int64_t wanted = divide_up(rows, share_);
    const int64_t tiles =
        task.slab.sparse || task.node.summed != Summed::every_feature ? 1 : tile_count(task.slab);
    if (tiles >= std::min(wanted, int64_t{2} * threads_))
      return add_pieces({Piece::Kind::features, index}, rows, std::min(wanted, tiles));
    const int64_t worth_merging = std::min(wanted, rows / rows_like_a_merge(task.slab));
    if (shards == 1 || worth_merging <= 1) return add_pieces({Piece::Kind::features, index}, rows, 1);
    if (worth_merging < shards) return add_pieces({Piece::Kind::shards, index}, rows, worth_merging);
  }
  for (int shard = 0; shard < shards; ++shard) {
    const int64_t rows = task.rows[shard].size();
    if (rows > 0 && !joins_others(index, shard))
      add_pieces({Piece::Kind::rows, index, shard}, rows, rows / std::max(share_, fewest_part_rows));
  }
}

void HistogramBuilder::add_pieces(Piece piece, int64_t rows, int64_t parts) {
  piece.parts = std::max<int64_t>(parts, 1);
  piece.work = rows / piece.parts;
  for (; piece.part < piece.parts; ++piece.part) pieces_.push_back(piece);
}

// Each piece is half of what is left, so that a few are enough to end on a small one.
void HistogramBuilder::add_halving_pieces(Piece rest) {
  constexpr int64_t most_parts = 32;
  const int64_t fewest = std::ssize(sweeps_[rest.index]) * fewest_swept_rows;
  while (threads_ > 1 && rest.work >= 2 * fewest && rest.parts < most_parts) {
    rest.work /= 2;
    rest.part *= 2;
    rest.parts *= 2;
    pieces_.push_back(rest);
    ++rest.part;
  }
  pieces_.push_back(rest);
}

void HistogramBuilder::build_piece(const Piece& piece, std::span<SharedHistogram> shared,
                                   Worker& worker) const {
  if (piece.kind == Piece::Kind::sweep)
    return sweep(sweeps_[piece.index], piece.shard, piece.part, piece.parts, worker.scratch.packed);
  if (piece.kind == Piece::Kind::bundle)
    return sum_bundle(tasks_, shared, bundles_[piece.index],
                      share_of_bundle(tasks_[0], piece.part, piece.parts), by_slot_, worker.bundle_scratch);
  const NodeTask& task = tasks_[piece.index];
  if (piece.kind == Piece::Kind::features)
    return build_histogram(share_of_features(task, piece.part, piece.parts), worker.scratch);
  const auto add_part = [&](std::span<const Segment> rows) {
    worker.partial_sums.reserve(task.histogram_size());
    int64_t* sums = worker.partial_sums.data();
    build_histogram({task.slab, task.rule, task.node, task.features, rows, sums}, worker.scratch);
    merge(sums, task, shared[piece.index]);
  };
  if (piece.kind == Piece::Kind::rows)
    return add_part(std::array{task.rows[piece.shard].part(piece.part, piece.parts)});
  const auto edge = [&](int64_t index) {
    return task.rows.begin() + std::ssize(task.rows) * index / piece.parts;
  };
  add_part({edge(piece.part), edge(piece.part + 1)});
}

}  // namespace coppice
