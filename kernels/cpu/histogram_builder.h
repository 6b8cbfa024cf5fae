// Divides the histograms of a step among the threads, and builds them.
#pragma once

#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/bundle.h"
#include "kernels/cpu/histogram.h"
#include "kernels/cpu/sweep.h"

namespace coppice {

class HistogramBuilder {
 public:
  HistogramBuilder(int threads, const RowsBySlot* by_slot)
      : threads_(threads), by_slot_(by_slot), workers_(threads) {}

  void build(std::span<const NodeTask> tasks);

 private:
  struct alignas(128) Worker {
    HistogramScratch scratch;
    Buffer<int64_t> partial_sums;
    Buffer<int64_t> bundle_scratch;
  };

  // Part of a node's features, of its rows in a shard, or of a sweep or a bundle.
  struct Piece {
    enum class Kind : uint8_t { features, shards, rows, sweep, bundle };
    Kind kind;
    int64_t index;  // of the task, the sweep or the bundle
    int shard = 0;
    int64_t work = 0;
    int64_t part = 0;
    int64_t parts = 1;
  };

  void plan(std::span<SharedHistogram> shared);
  void plan_bundle(int64_t index);
  bool joins_others(int64_t index, int shard) const;
  void plan_sweeps(int shard, std::span<SharedHistogram> shared);
  void plan_node(int64_t index);
  void add_pieces(Piece piece, int64_t rows, int64_t parts);
  void add_halving_pieces(Piece rest);
  void build_piece(const Piece& piece, std::span<SharedHistogram> shared, Worker& worker) const;

  int threads_;
  const RowsBySlot* by_slot_;  // or null
  std::vector<Worker> workers_;

  // Of the step at hand.
  std::span<const NodeTask> tasks_;
  int64_t share_ = 1;  // the rows that a piece of one node should have
  std::vector<Piece> pieces_;
  std::vector<Bundle> bundles_;
  std::vector<bool> is_bundled_;  // by task
  std::vector<std::vector<SweptNode>> sweeps_;
};

}  // namespace coppice
