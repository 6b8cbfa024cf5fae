#include "metrics/row_blocks.h"

#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/api/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "metrics/row_blocks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void link_singles(const Link& link, const float* margins, size_t size, double* results) {
  link.singles(margins, size, results);
}

void clipped_logs(double* values, size_t size) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  for (size_t i = 0; i < size; ++i) values[i] = smaller(larger(values[i], epsilon), 1 - epsilon);
  for (size_t i = 0; i < size; ++i) values[i] = -portable_log(values[i]);
}

int32_t sum_bytes(const uint8_t* bytes, size_t size) { return std::accumulate(bytes, bytes + size, 0); }

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {
namespace {

HWY_EXPORT(link_singles);
HWY_EXPORT(clipped_logs);
HWY_EXPORT(sum_bytes);

constexpr int64_t rows_per_task = int64_t{16} * max_block_rows;
constexpr size_t max_block_results = 32768;

// One thread's buffers.
class BlockReader {
 public:
  explicit BlockReader(const ScoredRows& rows)
      : rows_(rows),
        columns_(static_cast<size_t>(rows.link.columns())),
        capacity_(std::clamp<size_t>(max_block_results / columns_, 1, max_block_rows)),
        results_(capacity_ * columns_) {
    weights_.fill(1);
  }

  int64_t capacity() const { return static_cast<int64_t>(capacity_); }

  // The selected ones among at most `capacity()` rows.
  ScoredBlock read(int32_t begin, int32_t end) {
    const size_t size = choose(begin, end);
    gather(rows_.labels, size, labels_);
    if (!rows_.weights.empty()) gather(rows_.weights, size, weights_);
    apply_link(size);
    return {std::span(labels_).first(size), std::span(weights_).first(size),
            std::span(results_).first(size * columns_)};
  }

 private:
  using Floats = std::array<float, max_block_rows>;

  // Without a branch on the mask, which is random for shuffled folds, and with one load for eight rows.
  size_t choose(int32_t row, int32_t end) {
    static_assert(std::endian::native == std::endian::little);
    size_t size = 0;
    for (uint64_t flags = 0; end - row >= 8;) {
      std::memcpy(&flags, &rows_.selected[row], sizeof flags);
      for (int i = 0; i < 8; ++i, flags >>= 8U) {
        chosen_[size] = row++;
        size += flags & 1U;
      }
    }
    for (; row < end; ++row) {
      if (rows_.selected[row] != 0) chosen_[size++] = row;
    }
    return size;
  }

  void gather(std::span<const float> from, size_t size, Floats& to) const {
    for (size_t i = 0; i < size; ++i) to[i] = from[chosen_[i]];
  }

  void apply_link(size_t size) {
    const Link& link = rows_.link;
    if (link.outputs() > 1) {
      const int64_t stride = std::ssize(rows_.selected);
      for (size_t i = 0; i < size; ++i)
        link.apply(&rows_.margins[chosen_[i]], stride, &results_[i * columns_]);
      return;
    }
    // With one margin per row, the link runs across rows in vectors.
    gather(rows_.margins, size, margins_);
    HWY_DYNAMIC_DISPATCH(link_singles)(link, margins_.data(), size, results_.data());
    if (!has_classes(link.task)) return;
    const auto positive = static_cast<size_t>(link.positive_class);
    for (size_t i = size; i-- > 0;) {  // backwards, so that they spread out in place
      const double probability = results_[i];
      results_[2 * i + positive] = probability;
      results_[2 * i + 1 - positive] = 1 - probability;
    }
  }

  const ScoredRows& rows_;
  size_t columns_;
  size_t capacity_;
  std::vector<double> results_;
  std::array<int32_t, max_block_rows> chosen_{};
  Floats labels_{};
  Floats weights_{};
  Floats margins_{};
};

}  // namespace

void for_each_block(int threads, const ScoredRows& rows,
                    const std::function<void(const ScoredBlock&, int)>& work) {
  const auto task = [&](int64_t begin, int64_t end, int worker) {
    if (count_selected(rows.selected.subspan(begin, end - begin)) == 0) return;
    BlockReader reader(rows);
    for (; begin < end; begin += reader.capacity()) {
      const int64_t block_end = std::min(end, begin + reader.capacity());
      work(reader.read(static_cast<int32_t>(begin), static_cast<int32_t>(block_end)), worker);
    }
  };
  parallel_blocks(threads, std::ssize(rows.selected), rows_per_task, task);
}

int64_t count_selected(std::span<const uint8_t> selected) {
  return HWY_DYNAMIC_DISPATCH(sum_bytes)(selected.data(), selected.size());
}

void to_log_losses(std::span<double> probabilities) {
  HWY_DYNAMIC_DISPATCH(clipped_logs)(probabilities.data(), probabilities.size());
}

}  // namespace coppice
#endif
