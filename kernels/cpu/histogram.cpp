#include "kernels/cpu/histogram.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/listed_codes.h"

namespace coppice {
namespace {

constexpr int64_t dense_block_rows = 2047;  // they stay in L2 while each group of features visits them

// ---- Any statistic, straight into 64-bit lanes

template <class Lanes>
void add_dense(const NodeTask& task, Segment segment) {
  const int lanes = task.rule.lanes;
  for (int64_t begin = 0; begin < std::ssize(segment); begin += dense_block_rows) {
    const Segment rows = segment.subspan(begin, std::min(dense_block_rows, std::ssize(segment) - begin));
    for (auto rest = task.features; !rest.empty();) {
      const auto group = rest.first(std::min(listed_together, rest.size()));
      std::array<int64_t*, listed_together> bins{};
      for (size_t k = 0; k < group.size(); ++k) bins[k] = task.histogram + int64_t{group[k].offset} * lanes;
      visit_listed_codes<Lanes>(task, rows, group, [bins, lanes](const Lanes& row, size_t k, unsigned code) {
        row.add_to(bins[k] + code * Lanes::count(lanes));
      });
      rest = rest.subspan(group.size());
    }
    add_all<Lanes>(rows, lanes, task.total());
  }
}

// Calls add(entry, slots) with each row's stored slots.
template <class Add>
void for_each_sparse_row(const SlabView& slab, Segment rows, const Add& add) {
  const auto visit = [&, starts = slab.row_starts](const auto* slots) {
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      __builtin_prefetch(starts + row_ahead(rows, i + prefetch_distance / 2));
      const auto* ahead =
          reinterpret_cast<const char*>(slots + starts[row_ahead(rows, i - prefetch_distance / 2)]);
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + 64);
      add(rows[i], std::span(slots + starts[rows[i].row], slots + starts[rows[i].row + 1]));
    }
  };
  if (slab.has_short_slots()) {
    visit(slab.short_slots);
  } else {
    visit(slab.long_slots);
  }
}

// `listed_slot` takes the slab's slots to the histogram's; it is null if they are the same.
template <class Lanes>
void add_sparse(const NodeTask& task, Segment rows, const int32_t* listed_slot) {
  const int lanes = task.rule.lanes;
  int64_t* const histogram = task.histogram;
  for_each_sparse_row(task.slab, rows, [&](Entry entry, auto slots) {
    const Lanes row(entry.statistic, lanes);
    for (const auto stored : slots) {
      const int64_t slot = listed_slot != nullptr ? listed_slot[stored] : int64_t{stored};
      if (slot >= 0) row.add_to(histogram + slot * Lanes::count(lanes));
    }
    row.add_to(task.total());
  });
}

void mark_listed_slots(const NodeTask& task, bool listed, std::vector<int32_t>& listed_slot) {
  listed_slot.resize(task.slab.slots, -1);
  for (const ListedFeature feature : task.features) {
    const FeatureBins bins = task.slab.features[feature.feature];
    for (int slot = 0; slot < bins.slots(); ++slot)
      listed_slot[bins.offset + slot] = listed ? feature.offset + slot : -1;
  }
}

void add_in_lanes(const NodeTask& task, HistogramScratch& scratch) {
  const bool maps_slots = task.slab.sparse && task.node.summed == Summed::listed_features;
  if (maps_slots) mark_listed_slots(task, true, scratch.listed_slot);
  with_lanes(task.rule, [&]<class Lanes>() {
    for (const Segment rows : task.rows) {
      if (task.slab.sparse) {
        add_sparse<Lanes>(task, rows, maps_slots ? scratch.listed_slot.data() : nullptr);
      } else {
        add_dense<Lanes>(task, rows);
      }
    }
  });
  if (maps_slots) mark_listed_slots(task, false, scratch.listed_slot);
}

// ---- Narrow gradients: one 64-bit add per value, into a table half the histogram's size

int64_t packed(Entry entry) { return bits_as<int64_t>(entry.statistic); }

// Moves packed sums into pairs of lanes, and leaves zeros.
void unpack(int64_t* __restrict table, int64_t slots, int64_t* __restrict histogram) {
  for (int64_t slot = 0; slot < slots; ++slot) {
    GradientLanes(bits_as<RowStatistic>(table[slot]), 2).add_to(histogram + 2 * slot);
    table[slot] = 0;
  }
}

// Calls add(rows) for blocks of the node's rows, and flush() before packed sums could overflow and at the
// end.
template <class Add, class Flush>
void in_narrow_blocks(std::span<const Segment> segments, int64_t block_rows, const Add& add,
                      const Flush& flush) {
  int64_t unflushed = 0;
  for (const Segment segment : segments) {
    for (int64_t begin = 0; begin < std::ssize(segment); begin += block_rows) {
      const Segment rows = segment.subspan(begin, std::min(block_rows, std::ssize(segment) - begin));
      if (unflushed + std::ssize(rows) > narrow_rows) {
        flush();
        unflushed = 0;
      }
      add(rows);
      unflushed += std::ssize(rows);
    }
  }
  flush();
}

// A group's tables fill a 32 KiB L1 cache, and a tile's tables stay in L2.
constexpr int group_features = 14;
constexpr int tile_features = 4 * group_features;
constexpr int64_t table_stride = max_codes + 8;  // so that equal codes do not share a cache set

// A row's codes for one group, in two words that may overlap. Shifts are cheaper than a load for each.
template <int features>
struct GroupCodes {
  static constexpr int in_low = std::min(features, 8);
  uint64_t low = 0;
  uint64_t high = 0;

  explicit GroupCodes(const uint8_t* codes) {
    std::memcpy(&low, codes, in_low);
    if constexpr (features > 8) std::memcpy(&high, codes + features - 8, 8);
  }

  void add(int64_t pair, int64_t* __restrict tables) const {
#pragma GCC unroll 16
    for (int feature = 0; feature < features; ++feature) {
      const uint64_t word = feature < in_low ? low >> (8 * feature) : high >> (8 * (feature + 8 - features));
      tables[feature * table_stride + static_cast<uint8_t>(word)] += pair;
    }
  }
};

// Returns the rows' packed total. The next row is loaded before this one's stores, so it need not wait for
// them.
template <int features>
int64_t add_group(Segment rows, const uint8_t* codes, int64_t stride, int64_t last_code,
                  int64_t* __restrict tables) {
  int64_t total = 0;
  GroupCodes<features> next(codes + rows[0].row * stride);
  const auto add_row = [&](int64_t i, int64_t following) {
    const auto current = std::exchange(next, GroupCodes<features>(codes + rows[following].row * stride));
    const int64_t pair = packed(rows[i]);
    current.add(pair, tables);
    total += pair;
  };
  int64_t i = 0;
  for (; i + prefetch_distance < std::ssize(rows); ++i) {
    const uint8_t* ahead = codes + rows[i + prefetch_distance].row * stride;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + last_code);
    add_row(i, i + 1);
  }
  for (; i < std::ssize(rows); ++i) add_row(i, std::min(i + 1, std::ssize(rows) - 1));
  return total;
}

constexpr auto group_kernels = []<int... n>(std::integer_sequence<int, n...>) {
  return std::array{&add_group<n + 1>...};
}(std::make_integer_sequence<int, group_features>());

void add_packed_tile(const NodeTask& task, int32_t first, int32_t features, int64_t* tables) {
  const int32_t groups = divide_up(features, group_features);
  int64_t total = 0;
  const auto add = [&](Segment rows) {
    int64_t block_total = 0;
    for (int32_t group = 0; group < groups; ++group) {
      const int32_t begin = features * group / groups;
      const int32_t end = features * (group + 1) / groups;
      block_total =
          group_kernels[end - begin - 1](rows, task.slab.codes + first + begin, task.slab.feature_count,
                                         features - begin - 1, tables + begin * table_stride);
    }
    if (first == 0) total += block_total;
  };
  const auto flush = [&] {
    for (int32_t feature = 0; feature < features; ++feature) {
      const FeatureBins bins = task.slab.features[first + feature];
      unpack(tables + feature * table_stride, bins.slots(), task.histogram + 2 * int64_t{bins.offset});
    }
    unpack(&total, 1, task.total());
  };
  in_narrow_blocks(task.rows, dense_block_rows, add, flush);
}

void add_packed_dense(const NodeTask& task, std::vector<int64_t>& tables) {
  tables.resize(tile_features * table_stride);
  for (int32_t first = 0; first < task.slab.feature_count; first += tile_features) {
    add_packed_tile(task, first, std::min(tile_features, task.slab.feature_count - first), tables.data());
  }
}

void add_packed_sparse(const NodeTask& task, std::vector<int64_t>& scratch) {
  const int64_t total_slot = task.slab.slots;
  scratch.resize(total_slot + 1);
  int64_t* __restrict table = scratch.data();
  const auto add = [&](Segment rows) {
    for_each_sparse_row(task.slab, rows, [&](Entry entry, auto slots) {
      const int64_t pair = packed(entry);
      for (; slots.size() >= 4; slots = slots.subspan(4)) {
        const std::array<int64_t, 4> four = {slots[0], slots[1], slots[2], slots[3]};
        std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the loads ahead of the stores
        for (const int64_t slot : four) table[slot] += pair;
      }
      for (const auto slot : slots) table[slot] += pair;
      table[total_slot] += pair;
    });
  };
  in_narrow_blocks(task.rows, narrow_rows, add, [&] { unpack(table, total_slot + 1, task.histogram); });
}

// Unpacking visits every slot, so it needs a few values per slot to pay.
bool packing_pays(const NodeTask& task) {
  if (!task.rule.narrow || task.node.summed != Summed::every_feature) return false;
  int64_t rows = 0;
  for (const Segment segment : task.rows) rows += std::ssize(segment);
  if (rows == 0) return false;
  const SlabView& slab = task.slab;
  const int64_t values_per_row = slab.sparse ? slab.row_starts[slab.rows] / slab.rows : slab.feature_count;
  return rows * values_per_row > slab.slots;
}

}  // namespace

void build_histogram(const NodeTask& task, HistogramScratch& scratch) {
  std::fill_n(task.histogram, task.histogram_size(), 0);
  if (!packing_pays(task)) {
    add_in_lanes(task, scratch);
  } else if (task.slab.sparse) {
    add_packed_sparse(task, scratch.packed);
  } else {
    add_packed_dense(task, scratch.packed);
  }
}

}  // namespace coppice
