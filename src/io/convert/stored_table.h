// The layout of an HDF5 table that coppice writes, and the bytes that go into it.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/measure.h"
#include "comm/comm.h"

namespace coppice {

inline constexpr const char* stored_version_attribute = "coppice_table_version";
inline constexpr int stored_table_version = 1;

enum class StoredType : uint8_t { int8, uint8, int16, uint16, int32, int64, uint64, float32, float64 };

// Calls work(T{}) with the C++ type.
template <class Work>
auto with_stored_type(StoredType type, const Work& work) {
  switch (type) {
    case StoredType::int8:
      return work(int8_t{});
    case StoredType::uint8:
      return work(uint8_t{});
    case StoredType::int16:
      return work(int16_t{});
    case StoredType::uint16:
      return work(uint16_t{});
    case StoredType::int32:
      return work(int32_t{});
    case StoredType::int64:
      return work(int64_t{});
    case StoredType::uint64:
      return work(uint64_t{});
    case StoredType::float32:
      return work(float{});
    case StoredType::float64:
      break;
  }
  return work(double{});
}

// A dataset, or the group of a sparse matrix.
struct StoredMember {
  // Text is `words`, an enum, or `letters` of a fixed length. It is `texts`, of variable length, only where
  // that is much smaller, because parallel HDF5 cannot write those.
  enum class Form : uint8_t { numbers, booleans, words, letters, texts, matrix, bits, sparse, left_out };

  Form form = Form::numbers;
  std::string name;
  std::string dataset;  // that the column was part of, if any
  StoredType type = StoredType::float32;
  int64_t width = 1;               // a matrix's columns or bits, or the bytes of a row's text
  std::vector<std::string> names;  // the sorted words, or a matrix's columns unless they are numbered
  int64_t entries = 0;             // of a sparse matrix
  std::optional<int64_t> missing_value;
  Measure measure;
  bool is_index = false;
  bool is_category = false;

  StoredType index_type() const { return width <= 1 << 16 ? StoredType::uint16 : StoredType::int32; }
};

// Consecutive rows, or entries, of one array, as the file has them. Each of `texts` ends in a zero.
struct StoredSlice {
  enum class Array : uint8_t { values, indices, row_starts };

  size_t member = 0;
  Array array = Array::values;
  int64_t first = 0;
  Bytes bytes;

  void serialize(auto& archive) { archive(member, array, first, bytes); }
};

// The values of value_at(0) to value_at(count - 1), which `type` must hold.
template <class ValueAt>
Bytes stored_bytes(StoredType type, size_t count, const ValueAt& value_at) {
  return with_stored_type(type, [&]<class T>(T /*type*/) {
    Bytes bytes(count * sizeof(T));
    std::byte* to = bytes.data();
    for (size_t index = 0; index < count; ++index, to += sizeof(T)) {
      const auto value = static_cast<T>(value_at(index));
      std::memcpy(to, &value, sizeof value);
    }
    return bytes;
  });
}

// Where some rows of a matrix are not zero.
struct RowEntries {
  std::vector<int64_t> ends;  // of each row's entries
  std::vector<int32_t> columns;

  void add(int32_t column) { columns.push_back(column); }
  void end_row() { ends.push_back(std::ssize(columns)); }

  // Adds the slices of `bits`, or all but the values of a `sparse` member, which needs the entries before.
  void store(const StoredMember& stored, size_t member, int64_t first_row, int64_t entries_before,
             std::vector<StoredSlice>& slices) const;
};

}  // namespace coppice
