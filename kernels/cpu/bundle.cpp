#include "kernels/cpu/bundle.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "kernels/api/cpu_tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/bundle.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t widest = hn::MaxLanes(hn::CappedTag<int64_t, most_bundled_nodes>());
// So large a share of a block's rows costs as much row by row as all of them do slot by slot.
constexpr double share_worth_all_slots = 0.35;

// ---- Choosing

// A node's marks at some places that are spread over the slab.
struct MarkSample {
  static constexpr int64_t places = 32;

  int32_t node = 0;
  std::array<uint64_t, places> words{};
  int rows = 0;

  HWY_INLINE int rows_outside(const MarkSample& other) const {
    int count = 0;
    for (int64_t at = 0; at < places; ++at) count += std::popcount(words[at] & ~other.words[at]);
    return count;
  }
};

MarkSample sample_of(const NodeTask& task, int32_t node) {
  MarkSample sample{node};
  const int64_t shards = std::ssize(task.rows);
  for (int64_t at = 0; at < MarkSample::places; ++at) {
    const std::span<const uint64_t> words = task.rows[at * shards / MarkSample::places].marks.words;
    if (!words.empty())
      sample.words[at] = words[at * shards % MarkSample::places * words.size() / MarkSample::places];
  }
  sample.rows = sample.rows_outside({});
  return sample;
}

std::vector<Bundle> choose_bundles_for_target(std::span<const NodeTask> tasks, bool may_go_by_slot) {
  const SlabView& slab = tasks[0].slab;
  const size_t fewest_nodes = may_go_by_slot ? 1 : 2;
  if (HWY_TARGET > HWY_AVX2 || tasks.size() < fewest_nodes || slab.rows == 0 ||
      (slab.sparse && slab.slots > most_bundled_slots))
    return {};
  std::vector<MarkSample> left;
  for (int32_t node = 0; node < std::ssize(tasks); ++node) {
    const NodeTask& task = tasks[node];
    if (task.rule.narrow && task.node.summed == Summed::every_feature &&
        std::ranges::any_of(task.rows, &Segment::is_marked))
      left.push_back(sample_of(task, node));
  }
  // In scalar adds for each row of the slab. Alone, a node's rows are listed, and features of few bins
  // paired.
  const double values =
      slab.sparse ? static_cast<double>(slab.row_starts[slab.rows]) / slab.rows : slab.feature_count;
  const bool pairs = !slab.sparse && slab.slots <= 24 * slab.feature_count;
  const double scalar_cost = (2 + (pairs ? 0.6 : 1) * values) / (MarkSample::places * word_rows);
  const auto vector_cost = [&](int sampled_rows) {
    const double share = static_cast<double>(sampled_rows) / (MarkSample::places * word_rows);
    return (pairs ? 2.5 : 1.75) * values * (may_go_by_slot ? std::min(share, share_worth_all_slots) : share);
  };
  const double node_cost = 1 + 0.5 * slab.slots / slab.rows;

  std::vector<Bundle> bundles;
  std::ranges::stable_sort(left, {}, &MarkSample::rows);
  while (left.size() >= fewest_nodes) {
    MarkSample all = left.back();
    left.pop_back();
    Bundle bundle = {all.node};
    double saving = scalar_cost * all.rows - vector_cost(all.rows) - 2 - node_cost;
    const auto saving_of = [&](const MarkSample& next) HWY_ATTR {
      return scalar_cost * next.rows -
             (vector_cost(all.rows + next.rows_outside(all)) - vector_cost(all.rows)) - node_cost;
    };
    std::vector<std::pair<double, size_t>> order;
    order.reserve(left.size());
    for (size_t at = 0; at < left.size(); ++at) order.emplace_back(-saving_of(left[at]), at);
    std::ranges::sort(order);
    for (const auto& [first_cost, at] : order) {
      const double more = saving_of(left[at]);
      if (more <= 0 || bundle.size() == widest) break;
      saving += more;
      bundle.push_back(left[at].node);
      for (int64_t place = 0; place < MarkSample::places; ++place) all.words[place] |= left[at].words[place];
      all.rows = all.rows_outside({});
    }
    if (saving <= 0) continue;
    std::erase_if(left,
                  [&](const MarkSample& sample) { return std::ranges::count(bundle, sample.node) > 0; });
    bundles.push_back(std::move(bundle));
  }
  return bundles;
}

// ---- Summing
#if HWY_TARGET <= HWY_AVX2

// A table of vectors outgrows L1 at once, so it lives in L2, and as many adds as possible are under way.
constexpr int64_t tile_slots = 8192;
constexpr int32_t most_pass_features = 14;  // their bins' addresses fit the registers
constexpr int64_t block_rows = 1024;

template <size_t lanes>
class BundleSums {
 public:
  using Tag = hn::CappedTag<int64_t, lanes>;

  BundleSums(std::span<const NodeTask> tasks, std::span<SharedHistogram> shared, const Bundle& bundle,
             const RowsBySlot* by_slot, Buffer<int64_t>& scratch)
      : tasks_(tasks), shared_(shared), bundle_(bundle), slab_(tasks[0].slab), by_slot_(by_slot) {
    scratch.reserve_in_huge_pages(bundle_scratch_size);  // or the table would not be spread evenly over L2
    statistics_ = scratch.data();
    table_ = statistics_ + (slot_block_rows + word_rows) * lanes;
  }

  void sum(BundleShare share) {
    for (int32_t first = share.first_feature, end = 0; first < share.end_feature; first = end) {
      end = slab_.sparse ? share.end_feature : end_within(first, share.end_feature, tile_slots);
      first_slot_ = slab_.features[first].offset;
      slots_ = slot_after(end - 1) - first_slot_;
      sums_total_ = first == 0;
      std::fill_n(table_, (slots_ + 1) * lanes, 0);
      for (int shard = share.first_shard; shard < share.end_shard; ++shard) add_shard(shard, first, end);
      flush();
    }
  }

 private:
  int64_t slot_after(int32_t feature) const {
    return slab_.features[feature].offset + slab_.features[feature].slots();
  }

  int32_t end_within(int32_t first, int32_t last, int64_t slots) const {
    int32_t end = first + 1;
    while (end < last && slot_after(end) - slab_.features[first].offset <= slots) ++end;
    return end;
  }

  // The rows that the nodes have marked in one shard. A spare lane repeats another, with none of its marks.
  struct LaneRows {
    std::array<const Segment*, lanes> segments;
    std::array<uint64_t, lanes> is_used{};

    int64_t row_at(int64_t word) const { return segments[0]->marks.first_row + word * word_rows; }
    HWY_INLINE uint64_t marks(size_t lane, int64_t word) const {
      return segments[lane]->marks.words[word] & is_used[lane];
    }
    HWY_INLINE uint64_t any_marks(int64_t word) const {
      uint64_t any = 0;
      for (size_t lane = 0; lane < lanes; ++lane) any |= marks(lane, word);
      return any;
    }
  };

  void add_shard(int shard, int32_t first_feature, int32_t end_feature) {
    const Segment* any = nullptr;
    for (const int32_t node : bundle_)
      any = tasks_[node].rows[shard].is_marked() ? &tasks_[node].rows[shard] : any;
    if (any == nullptr) return;
    LaneRows rows;
    for (size_t lane = 0; lane < lanes; ++lane) {
      const bool has_marks = lane < bundle_.size() && tasks_[bundle_[lane]].rows[shard].is_marked();
      rows.segments[lane] = has_marks ? &tasks_[bundle_[lane]].rows[shard] : any;
      rows.is_used[lane] = has_marks ? ~uint64_t{0} : 0;
    }
    const int64_t words = std::ssize(any->marks.words);
    for (int64_t word = 0, end = 0; word < words; word = end) {
      end = by_slot_ == nullptr
                ? words
                : std::min(words, word + (slot_block_rows - rows.row_at(word) % slot_block_rows) / word_rows);
      if (pays_by_slot(rows, word, end)) {
        add_by_slot(rows, word, end);
      } else {
        add_by_row(rows, word, end, first_feature, end_feature);
      }
    }
  }

  bool pays_by_slot(const LaneRows& rows, int64_t word, int64_t end) const {
    int count = 0;
    for (; by_slot_ != nullptr && word < end; ++word) count += std::popcount(rows.any_marks(word));
    return count > share_worth_all_slots * slot_block_rows;
  }

  void add_by_row(const LaneRows& rows, int64_t word, int64_t end, int32_t first_feature,
                  int32_t end_feature) {
    const int64_t most = slab_.sparse ? block_rows / 4 : block_rows;
    while (word < end) {
      for (count_ = 0; count_ <= most - word_rows && word < end; ++word)
        gather(rows, word, rows.any_marks(word));
      add_total();
      if (slab_.sparse) {
        add_sparse();
      } else if constexpr (lanes > 1) {
        add_dense(first_feature, end_feature);
      }
    }
  }

  // The words lie in one block, whose other rows count as zeros.
  HWY_NOINLINE void add_by_slot(const LaneRows& rows, int64_t word, int64_t end) {
    const RowsBySlot::Block& block = by_slot_->block(slab_, rows.row_at(word) / slot_block_rows);
    count_ = rows.row_at(word) % slot_block_rows;
    std::fill_n(statistics_, count_ * lanes, 0);
    for (; word < end; ++word) gather(rows, word, ~uint64_t{0});
    std::fill(statistics_ + count_ * lanes, statistics_ + (slot_block_rows + 1) * lanes, 0);
    add_total();

    const auto* const statistics = reinterpret_cast<const std::byte*>(statistics_);
    int64_t* const table = table_;
    const uint16_t* offset = block.offsets.data();
    for (const auto [slot, chunks] : block.runs) {
      static_assert(RowsBySlot::chunk_rows == 4);
      const auto row = [&](int k) HWY_ATTR {
        return hn::Load(Tag(), reinterpret_cast<const int64_t*>(statistics + offset[k] * lanes));
      };
      auto sum = hn::Zero(Tag());
      for (int chunk = 0; chunk < chunks; ++chunk, offset += 4) {
        __builtin_prefetch(offset + 1024);
        sum += (row(0) + row(1)) + (row(2) + row(3));
      }
      add(sum, table + size_t{slot} * lanes);
    }
  }

  // Appends the rows of one word that are `wanted`, each with a vector of its statistics.
  HWY_INLINE void gather(const LaneRows& from, int64_t word, uint64_t wanted) {
    const Tag tag;
    const int64_t first_row = from.row_at(word);
    std::array<uint64_t, lanes> marks;
    for (size_t lane = 0; lane < lanes; ++lane) marks[lane] = from.marks(lane, word);
    int64_t count = count_;
    for (size_t at = 0; at < word_rows; at += lanes) {
      std::array<hn::Vec<Tag>, lanes> rows;
#pragma GCC unroll 8
      for (size_t lane = 0; lane < lanes; ++lane) {
        const uint64_t bits = marks[lane] >> at;
        const auto* own = reinterpret_cast<const int64_t*>(from.segments[lane]->statistics + first_row + at);
        __builtin_prefetch(own + 2 * word_rows);
        rows[lane] = hn::IfThenElseZero(hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits)),
                                        hn::LoadU(tag, own));
      }
      if constexpr (lanes > 1) transpose(rows);
#pragma GCC unroll 8
      for (size_t row = 0; row < lanes; ++row) {
        hn::Store(rows[row], tag, statistics_ + count * lanes);
        rows_[count] = static_cast<uint32_t>(first_row + at + row);
        count += static_cast<int64_t>(wanted >> (at + row) & 1U);
      }
    }
    count_ = count;
  }

  HWY_INLINE static void transpose(std::array<hn::Vec<Tag>, lanes>& rows) {
#pragma GCC unroll 3
    for (size_t stage = 1; stage < lanes; stage *= 2) {
      const std::array<hn::Vec<Tag>, lanes> before = rows;
#pragma GCC unroll 4
      for (size_t pair = 0; pair < lanes / 2; ++pair) {
        rows[pair] = hn::ConcatEven(Tag(), before[2 * pair + 1], before[2 * pair]);
        rows[pair + lanes / 2] = hn::ConcatOdd(Tag(), before[2 * pair + 1], before[2 * pair]);
      }
    }
  }

  HWY_INLINE static void add(hn::Vec<Tag> row, int64_t* bin) {
    hn::Store(hn::Load(Tag(), bin) + row, Tag(), bin);
  }

  // Comes before the adds of each block.
  void add_total() {
    if (unflushed_rows_ + count_ > narrow_rows) flush();
    unflushed_rows_ += count_;
    auto total = hn::Zero(Tag());
    for (int64_t i = 0; sums_total_ && i < count_; ++i) total += hn::Load(Tag(), statistics_ + i * lanes);
    add(total, table_ + slots_ * lanes);
  }

  // Where speculative store bypass is off, a load waits for the addresses of all earlier stores.
  template <size_t count, class BinOf>
  HWY_INLINE static void add_to_each(hn::Vec<Tag> row, const BinOf& bin_of) {
    std::array<int64_t*, count> bins;
#pragma GCC unroll 16
    for (size_t k = 0; k < count; ++k) bins[k] = bin_of(k);
    std::atomic_signal_fence(std::memory_order_seq_cst);
#pragma GCC unroll 16
    for (int64_t* bin : bins) add(row, bin);
  }

  HWY_NOINLINE void add_sparse() {
    const uint16_t* const stored = slab_.short_slots;
    const auto* const starts = slab_.row_starts;
    int64_t* const table = table_;
    for (int64_t i = 0; i < count_; ++i) {
      const auto row = hn::Load(Tag(), statistics_ + i * lanes);
      const uint16_t* slot = stored + starts[rows_[i]];
      const uint16_t* const end = stored + starts[rows_[i] + 1];
      const auto bin_of = [&](size_t k) { return table + size_t{slot[k]} * lanes; };
      __builtin_prefetch(slot + 256);
      for (; end - slot >= 8; slot += 8) add_to_each<8>(row, bin_of);
      if (slot == end) continue;
      // How many are left cannot be predicted, so the adds beyond the row go to a spare bin.
      const uint16_t* const last = end - 1;
      int64_t* const spare = table + (slots_ + 1) * lanes;
      add_to_each<7>(row, [&](size_t k) {
        int64_t* const own = table + size_t{*std::min(slot + k, last)} * lanes;
        return slot + k <= last ? own : spare + k * lanes;
      });
    }
  }

  void add_dense(int32_t first, int32_t end) {
    static constexpr auto by_width = []<size_t... less>(std::index_sequence<less...>) {
      return std::array{&BundleSums::add_pass<less + 1>...};
    }(std::make_index_sequence<most_pass_features>());
    for (int32_t passes = divide_up(end - first, most_pass_features); passes > 0; --passes) {
      const int32_t width = (end - first) / passes;
      (this->*by_width.at(width - 1))(first);
      first += width;
    }
  }

  template <size_t features>
  HWY_NOINLINE void add_pass(int32_t first) {
    std::array<int64_t*, features> bins;
    for (size_t k = 0; k < features; ++k)
      bins[k] = table_ + (slab_.features[first + k].offset - first_slot_) * lanes;
    const uint8_t* const codes = slab_.codes + first;
    const size_t stride = slab_.feature_count;
    for (int64_t i = 0; i < count_; ++i) {
      const uint8_t* const own = codes + rows_[i] * stride;
      __builtin_prefetch(codes + rows_[std::min(i + prefetch_distance, count_ - 1)] * stride + features - 1);
      add_to_each<features>(hn::Load(Tag(), statistics_ + i * lanes),
                            [&](size_t k) { return bins[k] + size_t{own[k]} * lanes; });
    }
  }

  void flush() {
    if (unflushed_rows_ == 0) return;
    for (size_t lane = 0; lane < bundle_.size(); ++lane) {
      const NodeTask& task = tasks_[bundle_[lane]];
      const std::scoped_lock lock(shared_[bundle_[lane]].mutex);
      if (!std::exchange(shared_[bundle_[lane]].begun, true)) task.clear();
      const auto add_slots = [&](const int64_t* __restrict from, int64_t slots, int64_t* __restrict to)
                                 HWY_ATTR {
                                   for (int64_t slot = 0; slot < slots; ++slot) {
                                     const auto sums = bits_as<RowStatistic>(from[slot * lanes + lane]);
                                     to[2 * slot] += sums.value;
                                     to[2 * slot + 1] += sums.weight;
                                   }
                                 };
      add_slots(table_, slots_, task.histogram + 2 * first_slot_);
      add_slots(table_ + slots_ * lanes, 1, task.total());
    }
    std::fill_n(table_, (slots_ + 1) * lanes, 0);
    unflushed_rows_ = 0;
  }

  std::span<const NodeTask> tasks_;
  std::span<SharedHistogram> shared_;
  const Bundle& bundle_;
  const SlabView& slab_;
  const RowsBySlot* by_slot_;

  int64_t* table_ = nullptr;  // [slot of the tile, and then the total][lane], packed
  int64_t first_slot_ = 0;
  int64_t slots_ = 0;
  bool sums_total_ = false;
  int64_t unflushed_rows_ = 0;

  int64_t count_ = 0;  // of a block's rows
  std::array<uint32_t, slot_block_rows + 1> rows_;
  int64_t* statistics_ = nullptr;  // [row of the block][lane]
};
#endif

void sum_bundle_for_target([[maybe_unused]] std::span<const NodeTask> tasks,
                           [[maybe_unused]] std::span<SharedHistogram> shared,
                           [[maybe_unused]] const Bundle& bundle, [[maybe_unused]] BundleShare share,
                           [[maybe_unused]] const RowsBySlot* by_slot,
                           [[maybe_unused]] Buffer<int64_t>& scratch) {
#if HWY_TARGET <= HWY_AVX2
  if (bundle.size() == 1 && tasks[0].slab.sparse)
    return BundleSums<1>(tasks, shared, bundle, by_slot, scratch).sum(share);
  if (bundle.size() <= 4) return BundleSums<4>(tasks, shared, bundle, by_slot, scratch).sum(share);
  BundleSums<widest>(tasks, shared, bundle, by_slot, scratch).sum(share);
#endif
}

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(choose_bundles_for_target);
HWY_EXPORT(sum_bundle_for_target);

std::vector<Bundle> choose_bundles(std::span<const NodeTask> tasks, bool may_go_by_slot) {
  return HWY_DYNAMIC_DISPATCH(choose_bundles_for_target)(tasks, may_go_by_slot);
}

void sum_bundle(std::span<const NodeTask> tasks, std::span<SharedHistogram> shared, const Bundle& bundle,
                BundleShare share, const RowsBySlot* by_slot, Buffer<int64_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(sum_bundle_for_target)(tasks, shared, bundle, share, by_slot, scratch);
}

}  // namespace coppice
#endif
