// A Parquet file as it is stored: leaves of a schema, row groups, and the levels and values of their chunks.
// It is all that the rest of this layer needs of Arrow.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/measure.h"

namespace coppice {

// A column of the file's schema.
struct ParquetLeaf {
  enum class Stored : uint8_t { boolean, int32, int64, int96, float32, float64, bytes };
  enum class Meaning : uint8_t { plain, unsigned_integer, half, decimal, time, text, uuid, nothing };

  std::string name;     // dotted through structs; of a list or a map, its own
  std::string root;     // the first part of the name
  std::string problem;  // if no table can hold it, what it is: "a map"
  Stored stored = Stored::bytes;
  Meaning meaning = Meaning::plain;
  int fixed_bytes = 0;  // of bytes that all have one length
  int integer_bits = 0;
  int decimal_scale = 0;
  Measure measure;        // of a time
  bool is_index = false;  // these two as in CatalogColumn
  bool is_category = false;
  int16_t value_level = 0;    // the definition level of a value that is there
  int16_t element_level = 0;  // of a list: that of an element, null or not. Else zero

  bool is_list() const { return element_level > 0; }
};

// Values that are not null, as their `Stored` type; bytes are string_views.
struct ParquetValues {
  const void* first = nullptr;
  int64_t count = 0;
};

// Some consecutive levels of one page. It lasts until the next call on its reader.
struct ParquetBatch {
  int64_t levels = 0;
  const int16_t* definitions = nullptr;  // null if every level has a value
  const int16_t* repetitions = nullptr;  // of a list
  ParquetValues values;
  // If not null, `values` is the chunk's dictionary, and these say which of it each value is.
  const int32_t* entries = nullptr;
  int64_t entry_count = 0;
};

// Where a thread's readers put their batches.
struct ParquetBatchMemory {
  std::vector<int16_t> definitions;
  std::vector<int16_t> repetitions;
  std::vector<std::byte> values;
  std::vector<std::string_view> views;
};

// One leaf in one row group, a page at a time. A fault in the file is a std::exception of any type.
class ChunkReader {
 public:
  ChunkReader() = default;
  ChunkReader(const ChunkReader&) = delete;
  ChunkReader& operator=(const ChunkReader&) = delete;
  virtual ~ChunkReader() = default;

  // Between one and `most` levels, from the `first`. Pages before it are not decompressed.
  virtual ParquetBatch read(int64_t first, int64_t most, bool as_entries, ParquetBatchMemory& memory) = 0;

  // Frees the page and the dictionary. The next read then decodes some values again.
  virtual void park() = 0;
  virtual int64_t held_bytes() const = 0;
  virtual int64_t values_to_decode_again() const = 0;
};

// Any thread may use it. It outlives its readers.
class StoredParquet {
 public:
  StoredParquet() = default;
  StoredParquet(const StoredParquet&) = delete;
  StoredParquet& operator=(const StoredParquet&) = delete;
  virtual ~StoredParquet() = default;

  virtual std::span<const ParquetLeaf> leaves() const = 0;
  virtual std::span<const int64_t> group_starts() const = 0;  // each row group's first row, then the total
  virtual int64_t levels(int group, int leaf) const = 0;
  virtual std::unique_ptr<ChunkReader> read_chunk(int group, int leaf) const = 0;
};

// The first line of Arrow's message, to go into a sentence.
inline std::string_view cause_of(const std::exception& error) {
  std::string_view cause = error.what();
  cause = cause.substr(0, cause.find('\n'));
  return cause.substr(0, cause.find_last_not_of(". ") + 1);
}

// Throws InputError, which calls the file `name`.
using OpenStored = std::unique_ptr<StoredParquet>(const std::string& path, const std::string& name);
OpenStored open_stored_parquet;

}  // namespace coppice
