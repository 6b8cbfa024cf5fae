#include "dataset/slab_builder.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "io/source/memory_limit.h"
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

// The kernel clears new pages in the thread that first touches them, which would be one for a whole vector.
void claim_pages([[maybe_unused]] std::span<uint8_t> room, [[maybe_unused]] int threads) {
#ifdef MADV_POPULATE_WRITE
  constexpr int64_t together = int64_t{4} << 20;
  void* first = room.data();
  size_t bytes = room.size();
  if (threads == 1 || std::align(together, together, first, bytes) == nullptr) return;
  parallel_for(threads, static_cast<int64_t>(bytes) / together, [&](int64_t index, int) {
    madvise(static_cast<uint8_t*>(first) + index * together, together, MADV_POPULATE_WRITE);  // only a hint
  });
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
         .has_missing = has_missing[feature] != 0,
         .categorical = plan.profiles[feature].categorical});
  }
  return slab;
}

// Each part is freed once it is copied, and untouched pages cost nothing. So the slots are never held twice.
template <class Slot>
void join(std::map<int32_t, std::vector<uint8_t>>& parts, int64_t count, std::vector<Slot>& slots) {
  constexpr size_t bytes_between_returns = 16U << 20U;
  reserve_huge_pages(slots, count);
  size_t freed = 0;
  for (; !parts.empty(); parts.erase(parts.begin())) {
    if (freed >= bytes_between_returns) {
      return_freed_memory();
      freed = 0;
    }
    const std::vector<uint8_t>& bytes = parts.begin()->second;
    const size_t end = slots.size();
    slots.resize(end + bytes.size() / sizeof(Slot));
    std::memcpy(slots.data() + end, bytes.data(), bytes.size());
    freed += bytes.size();
  }
}

}  // namespace

Slab lay_out_slab(const BinPlan& plan, std::span<const int64_t> has_missing, SlabForm form) {
  if (form != SlabForm::dense) {
    Slab sparse = slab_of_form(plan, has_missing, true);
    if (form == SlabForm::sparse ||
        slab_bytes_per_row(sparse, plan) <= max_sparse_to_dense_size * sparse.feature_count()) {
      return sparse;
    }
  }
  return slab_of_form(plan, has_missing, false);
}

double slab_bytes_per_row(const Slab& layout, const BinPlan& plan) {
  if (!layout.sparse) return layout.feature_count();
  return sizeof(int64_t) + static_cast<double>(bytes_per_entry(layout)) * stored_per_row(plan);
}

SlabFiller::SlabFiller(Slab& slab, int threads) : slab_(slab) {
  if (slab.sparse) {
    slab.row_starts.resize(static_cast<size_t>(slab.rows) + 1);
    return;
  }
  reserve_huge_pages(slab.codes, slab.rows * slab.features.size());
  claim_pages({slab.codes.data(), slab.codes.capacity()}, threads);
  slab.codes.resize(slab.rows * slab.features.size());
}

void SlabFiller::place(int32_t local_row, CodedRows rows) {
  if (!slab_.sparse) {
    std::ranges::copy(rows.bytes, slab_.codes.begin() + int64_t{local_row} * slab_.feature_count());
    return;
  }
  std::ranges::copy(rows.lengths, slab_.row_starts.begin() + local_row + 1);
  if (rows.bytes.empty()) return;
  const std::lock_guard lock(mutex_);
  waiting_.emplace(local_row, std::move(rows.bytes));
}

void SlabFiller::finish() {
  if (!slab_.sparse) return;
  std::partial_sum(slab_.row_starts.begin(), slab_.row_starts.end(), slab_.row_starts.begin());
  if (slab_.view().has_short_slots()) {
    join(waiting_, slab_.row_starts.back(), slab_.short_slots);
  } else {
    join(waiting_, slab_.row_starts.back(), slab_.long_slots);
  }
}

}  // namespace coppice
