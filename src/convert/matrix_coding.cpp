#include "convert/matrix_coding.h"

#include <algorithm>
#include <cmath>

namespace coppice {
namespace {

using Form = StoredMember::Form;

std::span<const float> values_of(const Tile& tile, int64_t width) {
  if (!tile.is_sparse()) return {tile.values, tile.values + tile.rows.size() * width};
  return {tile.values + tile.row_starts[0], tile.values + tile.row_starts[tile.rows.size()]};
}

}  // namespace

int64_t MatrixSurvey::add(const Tile& tile, int64_t width) {
  was_sparse_ |= tile.is_sparse();
  int64_t entries = 0;
  for (const float value : values_of(tile, width)) {
    if (value == 0) continue;
    ++entries;
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
    has_fractions_ = has_fractions_ || value != std::trunc(value);
  }
  return entries;
}

void MatrixSurvey::merge(ByteReader& reader) {
  const auto other = reader.get<MatrixSurvey>();
  lowest_ = std::min(lowest_, other.lowest_);
  highest_ = std::max(highest_, other.highest_);
  has_fractions_ |= other.has_fractions_;
  was_sparse_ |= other.was_sparse_;
}

void MatrixSurvey::decide(bool unpack_bits, StoredMember& member) const {
  const auto are_within = [&](float least, float most) {
    return !has_fractions_ && lowest_ >= least && highest_ <= most;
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

void MatrixRows::add(const Tile& tile) {
  const int64_t width = member_.width;
  if (member_.form == Form::matrix) {
    const Bytes more =
        stored_bytes(member_.type, tile.rows.size() * width, [&](size_t at) { return tile.values[at]; });
    dense_.insert(dense_.end(), more.begin(), more.end());
    return;
  }
  for (int64_t row = 0; row < tile.rows.size(); ++row) {
    const int64_t begin = tile.is_sparse() ? tile.row_starts[row] : row * width;
    const int64_t end = tile.is_sparse() ? tile.row_starts[row + 1] : begin + width;
    for (int64_t at = begin; at < end; ++at) {
      if (tile.values[at] == 0) continue;
      sparse_.add(tile.is_sparse() ? tile.features[at] : static_cast<int32_t>(at - begin), tile.values[at]);
    }
    sparse_.end_row();
  }
}

int64_t MatrixRows::store(size_t member, int64_t entries_before, std::vector<StoredSlice>& slices) {
  if (member_.form == Form::matrix) {
    slices.push_back({member, StoredSlice::Array::values, rows_.begin, std::move(dense_)});
  } else {
    sparse_.store(member_, member, rows_.begin, entries_before, slices);
  }
  return entries_before + std::ssize(sparse_.values);
}

}  // namespace coppice
