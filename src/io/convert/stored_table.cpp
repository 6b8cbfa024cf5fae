#include "io/convert/stored_table.h"

namespace coppice {

void RowEntries::store(const StoredMember& stored, size_t member, int64_t first_row, int64_t entries_before,
                       std::vector<StoredSlice>& slices) const {
  if (stored.form == StoredMember::Form::bits) {
    const size_t row_bytes = stored.width / 8;
    Bytes bytes(ends.size() * row_bytes);
    for (size_t row = 0, entry = 0; row < ends.size(); ++row) {
      for (; entry < static_cast<size_t>(ends[row]); ++entry) {
        bytes[row * row_bytes + columns[entry] / 8] |= std::byte{0x80} >> (columns[entry] % 8);
      }
    }
    slices.push_back({member, StoredSlice::Array::values, first_row, std::move(bytes)});
    return;
  }
  slices.push_back(
      {member, StoredSlice::Array::indices, entries_before,
       stored_bytes(stored.index_type(), columns.size(), [&](size_t entry) { return columns[entry]; })});
  // The first rows also write the zero that comes before all ends.
  const size_t zeros = first_row == 0 ? 1 : 0;
  slices.push_back({member, StoredSlice::Array::row_starts, first_row == 0 ? 0 : first_row + 1,
                    stored_bytes(StoredType::int64, ends.size() + zeros, [&](size_t at) {
                      return at < zeros ? 0 : entries_before + ends[at - zeros];
                    })});
}

}  // namespace coppice
