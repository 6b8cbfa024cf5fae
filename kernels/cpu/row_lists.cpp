#include "kernels/cpu/row_lists.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <stdexcept>

#include "kernels/api/parallel.h"
#include "kernels/cpu/columns.h"

namespace coppice {
namespace {

constexpr int32_t smallest_shard = 1024;
constexpr int64_t rows_worth_a_thread = 2048;

// Returns how many rows went left. Which way a row goes cannot be predicted, so nothing branches on it.
template <class AnyCut, class Code>
int64_t move_apart(Segment from, Entry* to, AnyCut cut, const Code& code_of) {
  constexpr auto entry_bytes = static_cast<int64_t>(sizeof(Entry));
  auto* left_end = reinterpret_cast<std::byte*>(to);
  auto gap = static_cast<int64_t>(from.size_bytes());  // between the two children so far
#pragma GCC unroll 4
  for (const Entry& source : from) {
    const int32_t row = source.row;
    const auto statistic = bits_as<int64_t>(source.statistic);
    const int64_t right = cut.right_mask(code_of(row));
    gap -= entry_bytes;
    std::byte* place = left_end + (gap & right);
    std::memcpy(place, &row, sizeof row);
    std::memcpy(place + offsetof(Entry, statistic), &statistic, sizeof statistic);
    left_end += entry_bytes & ~right;
  }
  return reinterpret_cast<Entry*>(left_end) - to;
}

template <class AnyCut>
int64_t move_apart(const Slab& slab, int32_t feature, AnyCut cut, Segment from, Entry* to) {
  const Column column = Columns::of(slab, feature);
  // Scattered rows were just summed, so the slab's lines are in the cache and the column's are not.
  const bool scattered = !slab.sparse && std::ssize(from) * 256 < slab.rows;
  if (column.bits != nullptr && !scattered) {
    return move_apart(from, to, cut, [bits = column.bits](uint32_t row) {
      return static_cast<int>((bits[row / 64] >> (row % 64)) & 1U);
    });
  }
  if (column.codes != nullptr && !scattered) {
    return move_apart(from, to, cut, [codes = column.codes](int32_t row) { return codes[row]; });
  }
  if (!slab.sparse) {
    return move_apart(from, to, cut,
                      [codes = slab.codes.data() + feature,
                       stride = int64_t{slab.feature_count()}](int32_t row) { return codes[row * stride]; });
  }
  return move_apart(from, to, cut,
                    [view = slab.view(), feature](int32_t row) { return view.code(row, feature); });
}

}  // namespace

RowLists::RowLists(const Slab& slab, const Capacity& capacity)
    : slab_(slab),
      threads_(capacity.threads),
      shards_(std::clamp(slab.rows / smallest_shard, 1, capacity.threads)),
      half_(capacity.entries),
      arena_(2 * half_) {}

void RowLists::make_room(int64_t handles) {
  if (std::ssize(segments_) < handles * shards_) segments_.resize(2 * handles * shards_);
}

void RowLists::lay_out_roots(int64_t trees) {
  if (trees * slab_.rows > half_) throw std::logic_error("more trees were started than the back end holds");
  make_room(trees);
  for (RowsHandle tree = 0; tree < trees; ++tree) {
    Entry* first = arena_.data() + int64_t{tree} * slab_.rows;
    for (int shard = 0; shard < shards_; ++shard) {
      segments(tree)[shard] = {first + shard_begin(shard), first + shard_begin(shard + 1)};
    }
  }
}

void RowLists::adopt(const RowPacket& packet) {
  if (std::ssize(packet.entries) > half_)
    throw std::logic_error("more rows were adopted than the back end holds");
  make_room(std::ssize(packet.counts));
  std::copy(packet.entries.begin(), packet.entries.end(), arena_.data());
  Entry* first = arena_.data();
  for (RowsHandle tree = 0; tree < std::ssize(packet.counts); ++tree) {
    const int64_t count = packet.counts[tree];
    for (int shard = 0; shard < shards_; ++shard) {
      segments(tree)[shard] = {first + count * shard / shards_, first + count * (shard + 1) / shards_};
    }
    first += count;
  }
}

int64_t RowLists::rows(RowsHandle node) const {
  int64_t count = 0;
  for (const Segment& segment : segments(node)) count += std::ssize(segment);
  return count;
}

void RowLists::partition(std::span<const NodeSplit> splits) {
  int64_t moved = 0;
  for (const NodeSplit& split : splits) {
    make_room(std::max(split.left, split.right) + 1);
    moved += rows(split.parent);
  }
  parallel_for(
      moved < rows_worth_a_thread ? 1 : threads_, std::ssize(splits) * shards_,
      [&](int64_t task, int) { partition(splits[task / shards_], static_cast<int>(task % shards_)); });
}

void RowLists::partition(const NodeSplit& split, int shard) {
  const Segment from = segments(split.parent)[shard];
  if (from.empty()) {
    segments(split.left)[shard] = segments(split.right)[shard] = {};
    return;
  }
  const Segment to(from.data() + (from.data() < arena_.data() + half_ ? half_ : -half_), from.size());
  const FeatureBins bins = slab_.features[split.feature];
  const auto move_by = [&](auto cut) { return move_apart(slab_, split.feature, cut, from, to.data()); };
  const int64_t left = bins.categorical
                           ? move_by(SetCut(bins, 0, &split.right_categories, split.missing_left))
                           : move_by(Cut(bins, split.bin, split.missing_left));
  segments(split.left)[shard] = to.first(left);
  segments(split.right)[shard] = to.subspan(left);
}

RowPacket RowLists::export_rows(std::span<const RowsHandle> nodes) const {
  RowPacket packet;
  int64_t total = 0;
  for (const RowsHandle node : nodes) total += packet.counts.emplace_back(static_cast<int32_t>(rows(node)));
  packet.entries.reserve(total);
  for (const RowsHandle node : nodes) {
    for (const Segment& segment : segments(node)) {
      packet.entries.insert(packet.entries.end(), segment.begin(), segment.end());
    }
  }
  return packet;
}

}  // namespace coppice
