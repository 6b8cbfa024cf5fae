#include "io/memory/arrow_stream.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

// The interface fixes the layout of these three.
struct CSchema {
  const char *format, *name, *metadata;
  int64_t flags, child_count;
  CSchema **children, *dictionary;
  void (*release)(CSchema*);
  void* private_data;
};

struct CArray {
  int64_t length, null_count, offset, buffer_count, child_count;
  const std::byte** buffers;
  CArray **children, *dictionary;
  void (*release)(CArray*);
  void* private_data;
};

struct CStream {
  int (*get_schema)(CStream*, CSchema*);
  int (*get_next)(CStream*, CArray*);
  const char* (*get_last_error)(CStream*);
  void (*release)(CStream*);
  void* private_data;
};

template <class Released>
std::shared_ptr<Released> owned() {
  return {new Released{}, [](Released* own) {
            if (own->release != nullptr) own->release(own);
            delete own;
          }};
}

template <class T>
T element(const std::byte* buffer, int64_t index) {
  T value;
  std::memcpy(&value, buffer + index * sizeof value, sizeof value);
  return value;
}

bool bit(const std::byte* buffer, int64_t index) {
  return (element<uint8_t>(buffer, index / 8) >> (index % 8) & 1U) != 0;
}

// Some rows of an array. Its own offset is part of `first`.
struct Chunk {
  const CArray* array;
  int64_t first;
  int64_t rows;

  const std::byte* buffer(int64_t index) const { return array->buffers[index]; }

  MemoryColumn numbers(NumberType type) const {
    const size_t bytes = bytes_of(type);
    return number_column("", {type, buffer(1) + first * bytes, bytes, static_cast<size_t>(rows)});
  }

  // `value` is given a position in the buffers, and never that of a null.
  template <class T>
  MemoryColumn decoded(CellKind kind, std::vector<T> Cells::* member, auto value) const {
    const auto read = [*this, kind, member, value](RowRange range) {
      Cells cells{.kind = kind};
      for (int64_t at = first + range.begin; at < first + range.end; ++at)
        (cells.*member).push_back(is_null(at) ? T() : T(value(*this, at)));
      return cells;
    };
    return {"", rows, kind, read};
  }

  bool has_nulls() const { return array->null_count != 0 && buffer(0) != nullptr; }
  bool is_null(int64_t at) const { return has_nulls() && !bit(buffer(0), at); }
};

template <class Offset>
std::string_view offset_text(const Chunk& chunk, int64_t at) {
  const auto begin = element<Offset>(chunk.buffer(1), at);
  return {reinterpret_cast<const char*>(chunk.buffer(2)) + begin,
          static_cast<size_t>(element<Offset>(chunk.buffer(1), at + 1) - begin)};
}

// A view holds its length, and then either a short text or a prefix, a buffer and an offset.
std::string_view viewed_text(const Chunk& chunk, int64_t at) {
  constexpr int32_t longest_inline = 12;
  const std::byte* view = chunk.buffer(1) + 16 * at;
  const auto length = element<int32_t>(view, 0);
  const std::byte* text = length <= longest_inline
                              ? view + 4
                              : chunk.buffer(2 + element<int32_t>(view, 2)) + element<int32_t>(view, 3);
  return {reinterpret_cast<const char*>(text), static_cast<size_t>(length)};
}

// Of d:precision,scale and perhaps the bits. It goes through text, so that it is rounded once.
std::optional<MemoryColumn> decimals(const Chunk& chunk, const char* format) {
  int precision = 0;
  int scale = 0;
  int bits = 128;
  // NOLINTNEXTLINE(cert-err34-c): small numbers from a library
  if (std::sscanf(format, "d:%d,%d,%d", &precision, &scale, &bits) < 2 || bits > 128) return std::nullopt;
  return chunk.decoded(CellKind::float64, &Cells::reals, [scale, bits](const Chunk& own, int64_t at) {
    const std::byte* values = own.buffer(1);
    const __int128_t whole = bits == 128  ? element<__int128_t>(values, at)
                             : bits == 64 ? element<int64_t>(values, at)
                                          : element<int32_t>(values, at);
    return parse_whole<double>(fmt::format("{}e{}", whole, -scale)).value_or(0);
  });
}

// Of tdD, tdm, and tt, ts or tD with a unit.
std::optional<Measure> measure_in(std::string_view format) {
  if (format.size() < 3 || format[0] != 't') return std::nullopt;
  const size_t unit = std::string_view("Dsmun").find(format[2]);
  const size_t kind = std::string_view("dstD").find(format[1]);
  if (unit == std::string_view::npos || kind == std::string_view::npos) return std::nullopt;
  constexpr std::array quantities = {Quantity::date, Quantity::date, Quantity::time, Quantity::duration};
  return Measure{quantities.at(kind), static_cast<TimeUnit>(unit), format.size() > 4};
}

std::optional<MemoryColumn> stored_values(const Chunk& chunk, std::string_view format) {
  constexpr std::string_view number_letters = "CcSsIiLlefg";  // in the order of NumberType
  if (const size_t type = number_letters.find(format); format.size() == 1 && type != std::string_view::npos)
    return chunk.numbers(static_cast<NumberType>(type));
  if (measure_in(format))
    return chunk.numbers(format == "tdD" || format == "tts" || format == "ttm" ? NumberType::i32
                                                                               : NumberType::i64);
  if (format == "u") return chunk.decoded(CellKind::text, &Cells::texts, offset_text<int32_t>);
  if (format == "U") return chunk.decoded(CellKind::text, &Cells::texts, offset_text<int64_t>);
  if (format == "vu") return chunk.decoded(CellKind::text, &Cells::texts, viewed_text);
  if (format == "b") {
    return chunk.decoded(CellKind::boolean, &Cells::integers,
                         [](const Chunk& own, int64_t at) { return bit(own.buffer(1), at); });
  }
  return decimals(chunk, std::string(format).c_str());
}

MemoryColumn column_of_chunk(const CSchema& schema, const Chunk& chunk) {
  const std::string_view format = schema.format;
  if (format == "n") {
    return {"", chunk.rows, CellKind::float64,
            [](RowRange rows) { return Cells::missing(CellKind::float64, rows.size()); }};
  }
  std::optional<MemoryColumn> stored = stored_values(chunk, format);
  if (!stored) return {.rows = chunk.rows, .problem = "of the Arrow format " + in_quotes(format)};
  MemoryColumn column = std::move(*stored);
  if (chunk.has_nulls())
    column = with_nulls(std::move(column), [chunk](int64_t row) { return chunk.is_null(chunk.first + row); });
  if (const std::optional<Measure> measure = measure_in(format)) return as_times(std::move(column), *measure);
  if (schema.dictionary == nullptr) return column;

  const CArray& listed = *chunk.array->dictionary;
  const MemoryColumn values = column_of_chunk(*schema.dictionary, {&listed, listed.offset, listed.length});
  if (!values.problem.empty()) return {.rows = chunk.rows, .problem = values.problem};
  column = looked_up(std::move(column), values.read({0, values.rows}));
  column.measure = values.measure;
  column.is_category = values.kind != CellKind::text;
  return column;
}

MemoryColumn joined(std::vector<MemoryColumn> chunks, std::shared_ptr<void> batches) {
  MemoryColumn column = chunks.front();
  if (chunks.size() > 1) column.plain.reset();
  std::vector<int64_t> starts = {0};
  for (const MemoryColumn& chunk : chunks) starts.push_back(starts.back() + chunk.rows);
  column.rows = starts.back();
  column.read = [chunks = std::move(chunks), starts, batches = std::move(batches)](RowRange rows) {
    Cells cells{.kind = chunks.front().kind};
    for (int64_t row = rows.begin; row < rows.end;) {
      const auto chunk = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
      const int64_t end = std::min(rows.end, starts[chunk + 1]);
      cells.append(chunks[chunk].read({row - starts[chunk], end - starts[chunk]}));
      row = end;
    }
    return cells;
  };
  return column;
}

}  // namespace

std::vector<MemoryColumn> arrow_columns(void* stream) {
  auto& source = *static_cast<CStream*>(stream);
  if (source.release == nullptr) throw InputError("the Arrow stream has been read already");
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* cause = source.get_last_error(&source);
    throw InputError("the Arrow stream failed: {}", cause != nullptr ? cause : "it gives no reason");
  };
  const auto schema = owned<CSchema>();
  check(source.get_schema(&source, schema.get()));
  const auto batches = std::make_shared<std::vector<std::shared_ptr<CArray>>>();
  for (;;) {
    const auto batch = owned<CArray>();
    check(source.get_next(&source, batch.get()));
    if (batch->release == nullptr) break;
    if (batch->length > 0) batches->push_back(batch);
  }

  const bool is_table = std::string_view(schema->format) == "+s";
  std::vector<MemoryColumn> columns;
  for (int64_t index = 0; index < (is_table ? schema->child_count : 1); ++index) {
    const CSchema& field = is_table ? *schema->children[index] : *schema;
    std::vector<MemoryColumn> chunks;
    for (const auto& batch : *batches) {
      const CArray& array = is_table ? *batch->children[index] : *batch;
      chunks.push_back(
          column_of_chunk(field, {&array, array.offset + (is_table ? batch->offset : 0), batch->length}));
    }
    columns.push_back(chunks.empty() ? MemoryColumn() : joined(std::move(chunks), batches));
    columns.back().name = field.name != nullptr ? field.name : "";
  }
  return columns;
}

}  // namespace coppice
