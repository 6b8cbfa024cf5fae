#include "io/convert/matrix_coding.h"

#include <cmath>
#include <numeric>

#include "io/convert/column_coding.h"

namespace coppice {
namespace {

using Form = StoredMember::Form;

std::span<const float> values_of(const Tile& tile, int64_t width) {
  if (!tile.is_sparse()) return {tile.values, tile.values + tile.rows.size() * width};
  return {tile.values + tile.row_starts[0], tile.values + tile.row_starts[tile.rows.size()]};
}

// A value that the member's integers cannot hold is about to be made exact.
Bytes rounded_bytes(const StoredMember& member, std::span<const float> values) {
  const bool is_whole = member.type == StoredType::int64 || member.type == StoredType::uint64;
  if (!is_whole) return stored_bytes(member.type, values.size(), [&](size_t at) { return values[at]; });
  return stored_bytes(member.type, values.size(), [&](size_t at) {
    return std::abs(values[at]) < 0x1p63F ? static_cast<int64_t>(values[at]) : 0;
  });
}

}  // namespace

int64_t MatrixSurvey::add(const Tile& tile, int64_t width) {
  int64_t entries = 0;
  for (const float value : values_of(tile, width)) {
    if (value == 0) continue;
    ++entries;
    all_.include({value, value});
    has_fractions_ = has_fractions_ || value != std::trunc(value);
  }
  if (!tile.is_sparse()) return entries;
  was_sparse_ = true;
  sparse_columns_.resize(width);
  for (int64_t at = tile.row_starts[0]; at < tile.row_starts[tile.rows.size()]; ++at)
    sparse_columns_[tile.features[at]].include({tile.values[at], tile.values[at], 1});
  return entries;
}

void MatrixSurvey::put(ByteWriter& writer) const {
  writer.put(all_, has_fractions_, was_sparse_, sparse_columns_);
}

void MatrixSurvey::merge(ByteReader& reader) {
  all_.include(reader.get<Range>());
  has_fractions_ |= reader.get<bool>();
  was_sparse_ |= reader.get<bool>();
  const auto columns = reader.get<std::vector<Range>>();
  sparse_columns_.resize(std::max(sparse_columns_.size(), columns.size()));
  for (size_t column = 0; column < columns.size(); ++column) sparse_columns_[column].include(columns[column]);
}

void MatrixSurvey::decide(bool unpack_bits, StoredMember& member) const {
  const auto are_within = [&](float least, float most) {
    return !has_fractions_ && all_.lowest >= least && all_.highest <= most;
  };
  member.form = was_sparse_ ? Form::sparse : Form::matrix;
  if (are_within(0, 1) && member.width % 8 == 0 && (unpack_bits || !was_sparse_)) member.form = Form::bits;
  // The same job would take any other matrix of bytes for packed bits.
  if (member.form == Form::bits || (are_within(0, UINT8_MAX) && !unpack_bits)) {
    member.type = StoredType::uint8;
  } else {
    member.type = are_within(INT16_MIN, INT16_MAX) ? StoredType::int16 : StoredType::float32;
  }
}

std::vector<int32_t> MatrixSurvey::columns_in_doubt(CellKind kind, int64_t rows, int64_t width) const {
  const auto magnitude = [](const Range& range) { return std::max(-range.lowest, range.highest); };
  const float least_rounded = kind == CellKind::float64 ? 1024 : 0x1p24F;
  if (kind == CellKind::float32 || (kind != CellKind::float64 && magnitude(all_) < least_rounded)) return {};
  std::vector<int32_t> columns(width);
  std::iota(columns.begin(), columns.end(), 0);
  if (!was_sparse_) return columns;
  std::erase_if(columns, [&](int32_t column) {
    const Range& range = sparse_columns_[column];
    const bool varies = range.lowest < range.highest || range.count == rows;
    const bool is_crowded = kind == CellKind::float64 && varies && range.count > rows / 1024 + 3 &&
                            range.highest - range.lowest <= magnitude(range) / 64;
    return magnitude(range) < least_rounded && !is_crowded;
  });
  return columns;
}

void ExactFacts::add(const Cells& cells) {
  for (size_t row = 0; row < cells.size(); ++row) {
    const double number = cells.number(row);
    has_missing = has_missing || cells.is_missing(row);
    // A double may itself have rounded an integer.
    is_rounded = is_rounded || (cells.holds_reals() ? std::abs(static_cast<float>(number) - number) > 0
                                                    : std::abs(number) > 0x1p24);
  }
}

bool ExactFacts::decide(CellKind kind, StoredMember& member) const {
  if (!is_rounded) return false;
  if (member.form == Form::bits) member.form = Form::matrix;
  member.type = kind == CellKind::int64    ? StoredType::int64
                : kind == CellKind::uint64 ? StoredType::uint64
                                           : StoredType::float64;
  if (has_missing && member.type != StoredType::float64) member.missing_value = spare_value;
  return true;
}

void MatrixRows::add(const Tile& tile) {
  const int64_t width = member_.width;
  if (member_.form == Form::matrix) {
    const Bytes more = rounded_bytes(member_, values_of(tile, width));
    values_.insert(values_.end(), more.begin(), more.end());
    return;
  }
  std::vector<float> entries;
  for (int64_t row = 0; row < tile.rows.size(); ++row) {
    const int64_t begin = tile.is_sparse() ? tile.row_starts[row] : row * width;
    const int64_t end = tile.is_sparse() ? tile.row_starts[row + 1] : begin + width;
    for (int64_t at = begin; at < end; ++at) {
      if (tile.values[at] == 0) continue;
      sparse_.add(tile.is_sparse() ? tile.features[at] : static_cast<int32_t>(at - begin));
      entries.push_back(tile.values[at]);
    }
    sparse_.end_row();
  }
  if (member_.form == Form::bits) return;
  const Bytes more = rounded_bytes(member_, entries);
  values_.insert(values_.end(), more.begin(), more.end());
}

void MatrixRows::make_exact(int32_t column, const Cells& cells) {
  constexpr int64_t value_bytes = 8;
  const Bytes exact = encode_column(member_, cells);
  for (int64_t row = 0; row < rows_.size(); ++row) {
    int64_t at = row * member_.width + column;
    if (member_.form == Form::sparse) {
      const auto end = sparse_.columns.begin() + sparse_.ends[row];
      const auto found =
          std::lower_bound(sparse_.columns.begin() + (row > 0 ? sparse_.ends[row - 1] : 0), end, column);
      if (found == end || *found != column) continue;
      at = found - sparse_.columns.begin();
    }
    std::copy_n(&exact[row * value_bytes], value_bytes, &values_[at * value_bytes]);
  }
}

int64_t MatrixRows::store(size_t member, int64_t entries_before, std::vector<StoredSlice>& slices) {
  if (member_.form != Form::bits) {
    slices.push_back({member, StoredSlice::Array::values,
                      member_.form == Form::matrix ? rows_.begin : entries_before, std::move(values_)});
  }
  if (member_.form == Form::matrix) return entries_before;
  sparse_.store(member_, member, rows_.begin, entries_before, slices);
  return entries_before + std::ssize(sparse_.columns);
}

}  // namespace coppice
