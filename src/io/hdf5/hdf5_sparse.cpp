#include "io/hdf5/hdf5_sparse.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "io/hdf5_api/file.h"

namespace coppice {
namespace {

constexpr int64_t wanted_block_entries = 64 << 10;
constexpr int64_t max_block_entries = 1 << 20;
// A block starts and ends within a chunk, which is then inflated twice.
constexpr int64_t wanted_block_chunks = 4;

void start_rows(SparseRows& rows) {
  rows.starts.assign(1, 0);
  rows.features.clear();
  rows.values.clear();
}

bool ascends(std::span<const int32_t> features) {
  return std::ranges::adjacent_find(features, std::greater_equal()) == features.end();
}

StoredNumbers read_list(const Hdf5Array& list, RowRange range, std::vector<std::byte>& to,
                        ReadBuffers& buffers) {
  const Hdf5Element& element = list.element();
  to.resize(range.size() * element.bytes);
  if (range.size() > 0) list.read({{range.begin, 0}, {range.size(), 1}}, to.data(), buffers);
  return {element.fields[0].type, to.data(), element.bytes, static_cast<size_t>(range.size())};
}

// Up to eight bytes of a row, with the first in the highest place.
uint64_t word_at(const std::byte* first, int64_t stride, int64_t bytes) {
  uint64_t word = 0;
  if (stride == 1 && bytes >= 8) {
    std::memcpy(&word, first, sizeof word);
    return std::endian::native == std::endian::little ? __builtin_bswap64(word) : word;
  }
  for (int64_t i = 0; i < std::min<int64_t>(bytes, 8); ++i) {
    word |= std::to_integer<uint64_t>(first[i * stride]) << (56 - 8 * i);
  }
  return word;
}

// Replaces the last row, whose entries are out of order or repeated.
void sum_last_row(const CsrRows& from, RowRange entries, FeatureOfColumn feature_of, SparseRows& to) {
  const size_t bytes = bytes_of(from.type);
  const Cells values = to_cells(
      {from.type, from.stored.data() + entries.begin * bytes, bytes, static_cast<size_t>(entries.size())});
  std::vector<std::pair<int32_t, double>> row;
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    const int32_t feature = feature_of[from.indices[entries.begin + entry]];
    if (feature >= 0) row.emplace_back(feature, values.number(entry));
  }
  std::ranges::stable_sort(row, {}, &std::pair<int32_t, double>::first);
  to.features.resize(to.starts.back());
  std::vector<double> sums;
  for (const auto& [feature, value] : row) {
    if (sums.empty() || feature != to.features.back()) {
      to.features.push_back(feature);
      sums.push_back(0);
    }
    sums.back() += value;
  }
  to.values.resize(to.features.size());
  to_features({NumberType::f64, std::as_bytes(std::span(sums)).data(), sizeof(double), sums.size()},
              to.values.data() + to.starts.back(), 1);
}

}  // namespace

void BitRows::gather(RowRange rows, FeatureOfColumn feature_of, SparseRows& to) const {
  start_rows(to);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int64_t byte = 0; byte < bytes; byte += 8) {
      uint64_t word = word_at(first + row * row_stride + byte * byte_stride, byte_stride, bytes - byte);
      while (word != 0) {
        const int bit = std::countl_zero(word);
        word ^= uint64_t{1} << (63 - bit);
        if (const int32_t feature = feature_of[8 * byte + bit]; feature >= 0) to.features.push_back(feature);
      }
    }
    const std::span<int32_t> own = std::span(to.features).subspan(to.starts.back());
    if (!ascends(own)) std::ranges::sort(own);
    to.starts.push_back(std::ssize(to.features));
  }
  to.values.assign(to.features.size(), 1.0F);
}

Cells BitRows::column(int64_t rows, int64_t index) const {
  Cells cells{.kind = CellKind::int64, .integers = std::vector<int64_t>(rows)};
  for (int64_t row = 0; row < rows; ++row) {
    cells.integers[row] =
        std::to_integer<int>(first[row * row_stride + index / 8 * byte_stride]) >> (7 - index % 8) & 1;
  }
  return cells;
}

void CsrRows::gather(RowRange rows, FeatureOfColumn feature_of, SparseRows& to) const {
  start_rows(to);
  const size_t bytes = bytes_of(type);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const RowRange entries{starts[row], starts[row + 1]};
    const int64_t first = to.starts.back();
    to.values.resize(first + entries.size());
    to_features({type, stored.data() + entries.begin * bytes, bytes, static_cast<size_t>(entries.size())},
                to.values.data() + first, 1);
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      const int32_t feature = feature_of[indices[entries.begin + entry]];
      if (feature < 0) continue;
      to.values[to.features.size()] = to.values[first + entry];
      to.features.push_back(feature);
    }
    to.values.resize(to.features.size());
    if (!ascends(std::span(to.features).subspan(first))) sum_last_row(*this, entries, feature_of, to);
    to.starts.push_back(std::ssize(to.features));
  }
}

Cells CsrRows::column(int64_t index) const {
  const Cells values = to_cells({type, stored.data(), bytes_of(type), indices.size()});
  Cells cells{.kind = values.kind};
  const auto add_up = [&](const auto& from, auto& to, const auto& plus) {
    to.resize(starts.size() - 1);
    for (size_t row = 0; row < to.size(); ++row) {
      for (int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
        if (indices[entry] == index) to[row] = plus(to[row], from[entry]);
      }
    }
  };
  if (cells.holds_reals()) {
    add_up(values.reals, cells.reals, std::plus());
  } else {
    add_up(values.integers, cells.integers,
           [](uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); });
  }
  return cells;
}

CsrMatrix::CsrMatrix(const hdf5::Handle& group, int64_t width)
    : indptr_(hdf5::open_dataset(group, "indptr")),
      indices_(hdf5::open_dataset(group, "indices")),
      data_(hdf5::open_dataset(group, "data")),
      width_(width) {}

int64_t CsrMatrix::block_rows() const {
  const int64_t rows = std::max<int64_t>(1, indptr_.shape()[0] - 1);
  const int64_t chunk = std::max(indices_.chunk()[0], data_.chunk()[0]);
  const int64_t entries = std::clamp(wanted_block_chunks * chunk, wanted_block_entries, max_block_entries);
  return std::max<int64_t>(1, entries / (indices_.shape()[0] / rows + 1));
}

void CsrMatrix::read(RowRange rows, CsrRows& to, ReadBuffers& buffers) const {
  to.starts = to_cells(read_list(indptr_, {rows.begin, rows.end + 1}, to.stored, buffers)).integers;
  const RowRange entries{to.starts.front(), to.starts.back()};
  const int64_t size = indices_.shape()[0];
  const bool is_last = rows.end + 1 == indptr_.shape()[0];
  if (!std::ranges::is_sorted(to.starts) || entries.begin < 0 || entries.end > size ||
      (rows.begin == 0 && entries.begin != 0) || (is_last && entries.end != size)) {
    throw hdf5::Error(
        fmt::format("its indptr does not rise from 0 to {}, the number of values, in rows {} to {}", size,
                    rows.begin, rows.end - 1));
  }
  for (int64_t& start : to.starts) start -= entries.begin;

  to.indices = to_cells(read_list(indices_, entries, to.stored, buffers)).integers;
  const auto stray =
      std::ranges::find_if(to.indices, [&](int64_t index) { return index < 0 || index >= width_; });
  if (stray != to.indices.end()) {
    const int64_t row =
        std::ranges::upper_bound(to.starts, stray - to.indices.begin()) - to.starts.begin() - 1;
    throw hdf5::Error(fmt::format("row {} has the index {}, but the shape has {} columns, counted from 0",
                                  rows.begin + row, *stray, width_));
  }
  to.type = read_list(data_, entries, to.stored, buffers).type;
}

}  // namespace coppice
