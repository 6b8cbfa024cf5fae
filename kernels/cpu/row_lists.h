// The rows of the open nodes, with their statistics.
//
// The slab is cut into one shard per thread, and a node is one segment in each, so threads partition without
// meeting. A split moves a segment to the same place in the other half of the arena, the left child forwards
// from its start and the right child backwards from its end. That takes one pass and keeps rows monotonic.
#pragma once

#include <span>
#include <vector>

#include "kernels/api/backend.h"
#include "kernels/cpu/buffer.h"

namespace coppice {

using Segment = std::span<Entry>;

class RowLists {
 public:
  RowLists(const Slab& slab, const Capacity& capacity);

  int shards() const { return shards_; }
  int32_t shard_begin(int shard) const { return static_cast<int32_t>(int64_t{slab_.rows} * shard / shards_); }

  // Makes the roots of `trees` trees, each segment with room for all of its shard's rows.
  void lay_out_roots(int64_t trees);
  void adopt(const RowPacket& packet);

  std::span<Segment> segments(RowsHandle node) {
    return {&segments_[static_cast<size_t>(node) * shards_], size_t(shards_)};
  }
  std::span<const Segment> segments(RowsHandle node) const {
    return {&segments_[static_cast<size_t>(node) * shards_], size_t(shards_)};
  }
  int64_t rows(RowsHandle node) const;

  void partition(std::span<const NodeSplit> splits);
  RowPacket export_rows(std::span<const RowsHandle> nodes) const;

 private:
  void make_room(int64_t handles);
  void partition(const NodeSplit& split, int shard);

  const Slab& slab_;
  int threads_;
  int shards_;
  int64_t half_;
  Buffer<Entry> arena_;
  std::vector<Segment> segments_;  // [handle][shard]
};

}  // namespace coppice
