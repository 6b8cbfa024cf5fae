#include "io/parquet/stored_file.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/util/config.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "io/parquet/parquet_files.h"
#include "io/parquet/with_arrow/leaves.h"
#include "io/source/data_limits.h"

namespace coppice {
namespace {

// Where a chunk lies, and how it is packed.
struct Chunk {
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  const parquet::ColumnDescriptor* column = nullptr;
  int64_t begin_byte = 0;
  int64_t end_byte = 0;
  int64_t levels = 0;
  parquet::Compression::type codec = parquet::Compression::UNCOMPRESSED;
  bool always_compressed = false;
};

// The start of a page.
struct PageMark {
  int64_t byte = 0;
  int64_t level = 0;
};

// Knows its place in the file. Arrow's buffered stream may answer Tell with an earlier one.
class CountedStream : public arrow::io::InputStream {
 public:
  CountedStream(std::shared_ptr<arrow::io::InputStream> stream, int64_t first_byte)
      : stream_(std::move(stream)), next_byte_(first_byte) {}

  int64_t next_byte() const { return next_byte_; }

  arrow::Status Close() override { return stream_->Close(); }
  bool closed() const override { return stream_->closed(); }
  arrow::Result<int64_t> Tell() const override { return next_byte_; }
  arrow::Result<std::string_view> Peek(int64_t bytes) override { return stream_->Peek(bytes); }

  arrow::Result<int64_t> Read(int64_t bytes, void* to) override {
    arrow::Result<int64_t> read = stream_->Read(bytes, to);
    if (read.ok()) next_byte_ += *read;
    return read;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override {
    arrow::Result<std::shared_ptr<arrow::Buffer>> read = stream_->Read(bytes);
    if (read.ok()) next_byte_ += (*read)->size();
    return read;
  }

 private:
  std::shared_ptr<arrow::io::InputStream> stream_;
  int64_t next_byte_;
};

// Arrow's pages of a chunk, from a mark on.
struct PageStream {
  PageStream(const Chunk& chunk, PageMark from, arrow::MemoryPool* pool) {
    parquet::ReaderProperties properties(pool);
    properties.enable_buffered_stream();  // or it reads the whole chunk
    properties.set_page_checksum_verification(true);
    bytes = std::make_shared<CountedStream>(
        properties.GetStream(chunk.file, from.byte, chunk.end_byte - from.byte), from.byte);
#if ARROW_VERSION_MAJOR >= 25
    pages = parquet::PageReader::Open(bytes, chunk.levels - from.level, chunk.codec, properties,
                                      *chunk.column, chunk.always_compressed);
#else
    pages = parquet::PageReader::Open(bytes, chunk.levels - from.level, chunk.codec, properties,
                                      chunk.always_compressed);
#endif
  }

  std::shared_ptr<CountedStream> bytes;
  std::unique_ptr<parquet::PageReader> pages;
};

// Hands a column reader the pages from the one that holds some level, after the dictionary if they use it.
class ResumedPages : public parquet::PageReader {
 public:
  // `marks` ascend from the chunk's start, and grow as pages are met.
  ResumedPages(const Chunk& chunk, std::vector<PageMark>& marks, int64_t level, arrow::MemoryPool* pool)
      : chunk_(chunk),
        marks_(marks),
        pool_(pool),
        next_(*std::prev(std::ranges::upper_bound(marks, level, {}, &PageMark::level))),
        stream_(chunk, next_, pool) {
    stream_.pages->set_data_page_filter([this, level](const parquet::DataPageStats& page) {
      page_begin_ = next_.level;
      next_.level += page.num_values;
      return next_.level <= level || page.num_values == 0;
    });
  }

  std::shared_ptr<parquet::Page> NextPage() override {
    if (after_dictionary_) return std::exchange(after_dictionary_, nullptr);
    if (next_.level > marks_.back().level) marks_.push_back({stream_.bytes->next_byte(), next_.level});
    std::shared_ptr<parquet::Page> page = stream_.pages->NextPage();
    if (!page) return page;
    if (page->type() == parquet::PageType::DICTIONARY_PAGE) return note_dictionary(std::move(page));

    const auto encoding = static_cast<const parquet::DataPage&>(*page).encoding();
    has_entries_ =
        encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY;
    if (!has_entries_ || has_dictionary_) return page;
    after_dictionary_ = std::move(page);
    return note_dictionary(PageStream(chunk_, marks_.front(), pool_).pages->NextPage());
  }

  void set_max_page_header_size(uint32_t size) override { stream_.pages->set_max_page_header_size(size); }

  // Of the latest data page.
  int64_t page_begin() const { return page_begin_; }
  int64_t page_end() const { return next_.level; }
  bool has_entries() const { return has_entries_; }
  int64_t dictionary_size() const { return has_entries_ ? dictionary_size_ : 0; }

 private:
  std::shared_ptr<parquet::Page> note_dictionary(std::shared_ptr<parquet::Page> page) {
    if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) {
      throw std::runtime_error("its dictionary is missing");
    }
    has_dictionary_ = true;
    dictionary_size_ = static_cast<const parquet::DictionaryPage&>(*page).num_values();
    return page;
  }

  const Chunk& chunk_;
  std::vector<PageMark>& marks_;
  arrow::MemoryPool* pool_;
  PageMark next_;  // only its level moves
  PageStream stream_;
  int64_t page_begin_ = 0;
  std::shared_ptr<parquet::Page> after_dictionary_;
  bool has_entries_ = false;
  bool has_dictionary_ = false;
  int64_t dictionary_size_ = 0;
};

template <class T>
T* at_least(std::vector<T>& memory, int64_t size) {
  if (std::ssize(memory) < size) memory.resize(size);
  return memory.data();
}

template <class Type>
class TypedChunkReader : public ChunkReader {
 public:
  explicit TypedChunkReader(Chunk chunk) : chunk_(std::move(chunk)), marks_{{chunk_.begin_byte, 0}} {}

  ParquetBatch read(int64_t first, int64_t most, bool as_entries, ParquetBatchMemory& memory) override {
    if (!reader_ || first != level_) seek(first);
    load_page();
    const int64_t wanted = std::min(most, pages_->page_end() - level_);
    int16_t* definitions = at_least(memory.definitions, wanted);
    int16_t* repetitions = at_least(memory.repetitions, wanted);
    void* values = at_least(memory.values, wanted * int64_t{std::max(sizeof(Value), sizeof(int32_t))});

    ParquetBatch batch{.repetitions = repetitions};
    int64_t present = 0;
    if (as_entries && pages_->has_entries()) {
      const Value* dictionary = nullptr;
      int32_t size = 0;
      auto* entries = static_cast<int32_t*>(values);
      batch.levels = reader_->ReadBatchWithDictionary(wanted, definitions, repetitions, entries, &present,
                                                      &dictionary, &size);
      if (std::any_of(entries, entries + present,
                      [&](int32_t entry) { return entry < 0 || entry >= size; })) {
        throw std::runtime_error("a value lies outside its dictionary");
      }
      if (dictionary_.first == nullptr) dictionary_ = viewed(dictionary, size, dictionary_views_);
      batch.values = dictionary_;
      batch.entries = entries;
      batch.entry_count = present;
    } else {
      auto* typed = static_cast<Value*>(values);
      batch.levels = reader_->ReadBatch(wanted, definitions, repetitions, typed, &present);
      batch.values = viewed(typed, present, memory.views);
    }
    if (batch.levels == 0) throw std::runtime_error("a page ends early");
    if (present < batch.levels) {
      const int16_t value_level = chunk_.column->max_definition_level();
      if (value_level == 0 || std::count(definitions, definitions + batch.levels, value_level) != present) {
        throw std::runtime_error("a page lacks some of its values");
      }
      batch.definitions = definitions;
    }
    level_ += batch.levels;
    return batch;
  }

  void park() override {
    reader_.reset();
    pages_ = nullptr;
    dictionary_ = {};
    dictionary_views_ = std::vector<std::string_view>();
  }

  int64_t held_bytes() const override {
    return pool_.bytes_allocated() + std::ssize(dictionary_views_) * int64_t{sizeof(std::string_view)};
  }

  int64_t values_to_decode_again() const override {
    return reader_ ? pages_->page_end() - pages_->page_begin() + pages_->dictionary_size() : 0;
  }

 private:
  using Value = Type::c_type;

  void load_page() {
    if (!reader_->HasNext()) throw std::runtime_error("it ends before its last row");
  }

  void seek(int64_t level) {
    if (!reader_ || level < level_ || level >= pages_->page_end()) {
      park();
      auto pages = std::make_unique<ResumedPages>(chunk_, marks_, level, &pool_);
      pages_ = pages.get();
      reader_ = std::static_pointer_cast<parquet::TypedColumnReader<Type>>(
          parquet::ColumnReader::Make(chunk_.column, std::move(pages), &pool_));
      load_page();
      level_ = pages_->page_begin();
    }
    if (level > level_) level_ += reader_->Skip(level - level_);
    if (level_ != level) throw std::runtime_error("a page ends early");
  }

  ParquetValues viewed(const Value* values, int64_t count, std::vector<std::string_view>& memory) const {
    if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
      std::transform(values, values + count, at_least(memory, count), [](Value value) {
        return std::string_view(reinterpret_cast<const char*>(value.ptr), value.len);
      });
    } else if constexpr (std::is_same_v<Value, parquet::FixedLenByteArray>) {
      const auto length = static_cast<size_t>(chunk_.column->type_length());
      std::transform(values, values + count, at_least(memory, count), [&](Value value) {
        return std::string_view(reinterpret_cast<const char*>(value.ptr), length);
      });
    } else {
      return {values, count};
    }
    return {memory.data(), count};
  }

  Chunk chunk_;
  std::vector<PageMark> marks_;
  // Over malloc, because Arrow's default pool keeps what is freed from the rest of the program.
  arrow::ProxyMemoryPool pool_{arrow::system_memory_pool()};
  std::shared_ptr<parquet::TypedColumnReader<Type>> reader_;
  const ResumedPages* pages_ = nullptr;  // the reader's
  int64_t level_ = 0;                    // its next
  ParquetValues dictionary_;
  std::vector<std::string_view> dictionary_views_;
};

template <class Type>
std::unique_ptr<ChunkReader> reader_of(Chunk chunk) {
  return std::make_unique<TypedChunkReader<Type>>(std::move(chunk));
}

class ArrowParquet : public StoredParquet {
 public:
  explicit ArrowParquet(const std::string& path) {
    PARQUET_ASSIGN_OR_THROW(file_, arrow::io::ReadableFile::Open(path, arrow::system_memory_pool()));
    PARQUET_ASSIGN_OR_THROW(bytes_, file_->GetSize());
    metadata_ =
        parquet::ParquetFileReader::Open(file_, parquet::ReaderProperties(arrow::system_memory_pool()))
            ->metadata();
    leaves_ = describe_leaves(*metadata_);
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const int64_t rows = metadata_->RowGroup(group)->num_rows();
      if (rows < 0 || rows > max_rows) throw std::runtime_error("a row group has an impossible length");
      group_starts_.push_back(group_starts_.back() + rows);
    }
  }

  std::span<const ParquetLeaf> leaves() const override { return leaves_; }
  std::span<const int64_t> group_starts() const override { return group_starts_; }

  int64_t levels(int group, int leaf) const override {
    return metadata_->RowGroup(group)->ColumnChunk(leaf)->num_values();
  }

  std::unique_ptr<ChunkReader> read_chunk(int group, int leaf) const override {
    const Chunk chunk = locate(group, leaf);
    // clang-format off
    switch (chunk.column->physical_type()) {
      case parquet::Type::BOOLEAN: return reader_of<parquet::BooleanType>(chunk);
      case parquet::Type::INT32: return reader_of<parquet::Int32Type>(chunk);
      case parquet::Type::INT64: return reader_of<parquet::Int64Type>(chunk);
      case parquet::Type::INT96: return reader_of<parquet::Int96Type>(chunk);
      case parquet::Type::FLOAT: return reader_of<parquet::FloatType>(chunk);
      case parquet::Type::DOUBLE: return reader_of<parquet::DoubleType>(chunk);
      case parquet::Type::BYTE_ARRAY: return reader_of<parquet::ByteArrayType>(chunk);
      case parquet::Type::FIXED_LEN_BYTE_ARRAY: return reader_of<parquet::FLBAType>(chunk);
      default: throw std::runtime_error("its type is unknown");
    }
    // clang-format on
  }

 private:
  Chunk locate(int group, int leaf) const {
    const auto stored = metadata_->RowGroup(group)->ColumnChunk(leaf);
    if (stored->crypto_metadata()) throw std::runtime_error("it is encrypted");
    if (!stored->file_path().empty()) throw std::runtime_error("it lies in another file");
    int64_t begin = stored->data_page_offset();
    if (stored->has_dictionary_page() && stored->dictionary_page_offset() > 0) {
      begin = std::min(begin, stored->dictionary_page_offset());
    }
    const int64_t length = stored->total_compressed_size();
    if (begin < 0 || length < 0 || length > bytes_ - begin) {
      throw std::runtime_error("it lies beyond the end of the file");
    }
    constexpr int64_t uncounted_header_bytes = 100;  // early parquet-mr left out the dictionary's header
    const auto& flags_compression = parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION();
    return {.file = file_,
            .column = metadata_->schema()->Column(leaf),
            .begin_byte = begin,
            .end_byte = std::min(bytes_, begin + length + uncounted_header_bytes),
            .levels = stored->num_values(),
            .codec = stored->compression(),
            .always_compressed = metadata_->writer_version().VersionLt(flags_compression)};
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t bytes_ = 0;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<ParquetLeaf> leaves_;
  std::vector<int64_t> group_starts_ = {0};
};

}  // namespace

std::optional<std::string> arrow_version() { return ARROW_VERSION_STRING; }

std::unique_ptr<StoredParquet> open_stored_parquet(const std::string& path, const std::string& name) {
  try {
    return std::make_unique<ArrowParquet>(path);
  } catch (const std::exception& error) {
    throw InputError("cannot read {} as Parquet: {}; if it is damaged or cut short, copy or write it again",
                     name, cause_of(error));
  }
}

}  // namespace coppice
