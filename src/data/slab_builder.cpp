#include "data/slab_builder.h"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "data/tile_loops.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Finding a feature in a sparse row takes a search, so the sparse form has to be clearly smaller.
constexpr double max_sparse_to_dense_size = 2.0 / 3;

// Huge pages take far fewer faults to fill, and fewer misses when training jumps between rows.
template <class T>
void reserve_huge_pages(std::vector<T>& values, size_t size) {
  values.reserve(size);
#ifdef MADV_HUGEPAGE
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* first = values.data();
  size_t bytes = size * sizeof(T);
  if (std::align(page, page, first, bytes) != nullptr) madvise(first, bytes / page * page, MADV_HUGEPAGE);
#endif
}

double stored_per_row(const BinPlan& plan) {
  double stored = 0;
  for (const FeatureProfile& profile : plan.profiles) stored += profile.share_elsewhere;
  return stored;
}

Slab slab_of_form(const BinPlan& plan, std::span<const int64_t> has_missing, bool sparse) {
  Slab slab{.sparse = sparse};
  slab.features.reserve(has_missing.size());
  for (size_t feature = 0; feature < has_missing.size(); ++feature) {
    slab.features.push_back(
        {.offset = slab.slots(),
         .value_bins = static_cast<int16_t>(plan.upper_edges[feature].size()),
         .absent_code = static_cast<int16_t>(sparse ? plan.profiles[feature].commonest_code : -1),
         .has_missing = has_missing[feature] != 0});
  }
  return slab;
}

void fill_dense(Slab& slab, const EdgeTable& edges, std::span<const Share> shares, int threads) {
  const size_t width = slab.features.size();
  reserve_huge_pages(slab.codes, slab.rows * width);
  slab.codes.resize(slab.rows * width);
  for (const Share& share : shares) {
    for_each_tile(share, threads, [&](const Tile& tile, int /*worker*/) {
      bin_tile(edges, tile, slab.codes.data() + share.local_row(tile.rows.begin) * width);
    });
  }
}

// One thread's means to turn rows into lists of slots.
template <class Slot>
class alignas(64) SparseEncoder {
 public:
  SparseEncoder(const BinPlan& plan, const EdgeTable& edges, std::span<const FeatureBins> features)
      : edges_(edges), features_(features), unusual_(features.size()), codes_(features.size()) {
    for (size_t feature = 0; feature < features.size(); ++feature) {
      unusual_.usual_bits[feature] = bits_as<uint32_t>(plan.profiles[feature].commonest_value);
    }
  }

  // Writes the length of each row's list to `lengths`.
  void encode(const Table& table, RowRange block, std::vector<Slot>& slots, int64_t* lengths) {
    std::vector<Slot> mine = std::move(slots);  // the caller's vectors share cache lines
    mine.clear();
    table.stream_features(block, buffers_, [&](const Tile& tile) {
      for (int64_t row = 0; row < tile.rows.size(); ++row) {
        const size_t before = mine.size();
        append_row(tile.values + row * features_.size(), mine);
        *lengths++ = static_cast<int64_t>(mine.size() - before);
      }
    });
    slots = std::move(mine);
  }

 private:
  void append_row(const float* row, std::vector<Slot>& slots) {
    const std::span<const int32_t> listed = unusual_.find(row);
    bin_listed(edges_, row, listed, codes_.data());
    for (size_t i = 0; i < listed.size(); ++i) {
      const FeatureBins bins = features_[listed[i]];
      if (codes_[i] != bins.absent_code)
        slots.push_back(static_cast<Slot>(bins.offset + bins.slot_of(codes_[i])));
    }
  }

  const EdgeTable& edges_;
  std::span<const FeatureBins> features_;
  UnusualValues unusual_;
  std::vector<uint8_t> codes_;
  ReadBuffers buffers_;
};

// A block's place is known only once those before it are encoded, so blocks go in waves, which are then
// appended in order.
template <class Slot>
void fill_sparse(Slab& slab, std::vector<Slot>& slots, const BinPlan& plan, const EdgeTable& edges,
                 std::span<const Share> shares, int threads) {
  constexpr int64_t blocks_per_thread = 16;
  constexpr double headroom = 1.25;  // over the estimate; pages that are never written cost nothing
  slots.reserve(static_cast<size_t>(headroom * stored_per_row(plan) * slab.rows));
  slab.row_starts.resize(static_cast<size_t>(slab.rows) + 1);
  std::vector<SparseEncoder<Slot>> encoders(threads, SparseEncoder<Slot>(plan, edges, slab.features));
  std::vector<std::vector<Slot>> wave(threads * blocks_per_thread);
  for (const Share& share : shares) {
    const std::vector<RowRange> blocks = share.table->blocks(share.rows);
    for (size_t first = 0; first < blocks.size(); first += wave.size()) {
      const size_t count = std::min(wave.size(), blocks.size() - first);
      parallel_for(threads, static_cast<int64_t>(count), [&](int64_t index, int worker) {
        const RowRange block = blocks[first + index];
        encoders[worker].encode(*share.table, block, wave[index],
                                &slab.row_starts[share.local_row(block.begin) + 1]);
      });
      for (const auto& part : std::span(wave).first(count))
        slots.insert(slots.end(), part.begin(), part.end());
    }
  }
  for (int64_t row = 0; row < slab.rows; ++row) slab.row_starts[row + 1] += slab.row_starts[row];
}

}  // namespace

Slab lay_out_slab(const BinPlan& plan, std::span<const int64_t> has_missing, SlabForm form) {
  if (form != SlabForm::dense) {
    Slab sparse = slab_of_form(plan, has_missing, true);
    const double slot_bytes = sparse.view().has_short_slots() ? sizeof(uint16_t) : sizeof(uint32_t);
    const double row_bytes = sizeof(int64_t) + slot_bytes * stored_per_row(plan);
    if (form == SlabForm::sparse || row_bytes <= max_sparse_to_dense_size * sparse.feature_count())
      return sparse;
  }
  return slab_of_form(plan, has_missing, false);
}

void fill_slab(Slab& slab, const BinPlan& plan, std::span<const Share> shares, int threads) {
  for (const Share& share : shares) {
    const auto rows = static_cast<int32_t>(share.rows.size());
    if (rows > 0) slab.runs.push_back({share.rows.begin, slab.rows, rows});
    slab.rows += rows;
  }
  const EdgeTable edges(plan.upper_edges, slab.features);
  if (!slab.sparse) {
    fill_dense(slab, edges, shares, threads);
  } else if (slab.view().has_short_slots()) {
    fill_sparse(slab, slab.short_slots, plan, edges, shares, threads);
  } else {
    fill_sparse(slab, slab.long_slots, plan, edges, shares, threads);
  }
}

}  // namespace coppice
