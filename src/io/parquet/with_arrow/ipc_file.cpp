#include "io/parquet/with_arrow/ipc_file.h"

#include <arrow/buffer.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/util/ubsan.h>
#include <parquet/exception.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "io/source/data_limits.h"

namespace coppice {
namespace {

namespace ipc = arrow::ipc;
using arrow::util::SafeLoadAs;

constexpr std::string_view file_mark = "ARROW1";
constexpr int64_t piece_rows = 1 << 16;  // as Feather's writers choose

template <class T>
T value_of(arrow::Result<T> result) {
  PARQUET_THROW_NOT_OK(result.status());
  return std::move(result).ValueUnsafe();
}

ipc::IpcReadOptions options_for(std::vector<int> fields,
                                arrow::MemoryPool* pool = arrow::system_memory_pool()) {
  ipc::IpcReadOptions options;
  options.memory_pool = pool;
  options.included_fields = std::move(fields);
  options.use_threads = false;
  options.ensure_native_endian = false;
  return options;
}

bool has_dictionary(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION)
    return has_dictionary(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  return type.id() == arrow::Type::DICTIONARY ||
         std::ranges::any_of(type.fields(), [](const auto& field) { return has_dictionary(*field->type()); });
}

// Arrow's reader of files keeps these to itself, and cannot read one column now and another then. It has
// verified the footer, a flatbuffer whose fourth member lists the batches as (offset, header size, body
// size).
std::vector<int64_t> batch_offsets(const arrow::Buffer& file, int batches) {
  constexpr int64_t block_bytes = 24;
  const uint8_t* footer_end = file.data() + file.size() - file_mark.size() - sizeof(int32_t);
  const uint8_t* footer = footer_end - SafeLoadAs<int32_t>(footer_end);
  const uint8_t* table = footer + SafeLoadAs<uint32_t>(footer);
  const uint8_t* members = table - SafeLoadAs<int32_t>(table) + 2 * sizeof(uint16_t);
  std::vector<int64_t> offsets;
  for (int batch = 0; batch < batches; ++batch) {
    const uint8_t* member = table + SafeLoadAs<uint16_t>(members + 3 * sizeof(uint16_t));
    const uint8_t* blocks = member + SafeLoadAs<uint32_t>(member) + sizeof(uint32_t);
    offsets.push_back(SafeLoadAs<int64_t>(blocks + batch * block_bytes));
  }
  return offsets;
}

void release_pages(const uint8_t* first, int64_t bytes) {
  const auto lead = static_cast<int64_t>(reinterpret_cast<uintptr_t>(first) % getpagesize());
  madvise(const_cast<uint8_t*>(first - lead), lead + bytes, MADV_DONTNEED);
}

}  // namespace

IpcFile::IpcFile(const std::string& path) {
  const auto mapped = value_of(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
  bytes_ = value_of(mapped->ReadAt(0, value_of(mapped->GetSize())));
  is_stream_ = !std::string_view(*bytes_).starts_with(file_mark);
  is_stream_ ? list_stream_batches() : list_file_batches();
  if (!schema_->is_native_endian()) throw std::runtime_error("its numbers are in another byte order");
  release_pages(bytes_->data(), bytes_->size());
}

void IpcFile::list_file_batches() {
  const auto source = std::make_shared<arrow::io::BufferReader>(bytes_);
  const auto reader = value_of(ipc::RecordBatchFileReader::Open(source, options_for({})));
  schema_ = reader->schema();
  for (const int64_t offset : batch_offsets(*bytes_, reader->num_record_batches())) {
    PARQUET_THROW_NOT_OK(source->Seek(offset));
    batches_.push_back(value_of(ipc::ReadMessage(source.get(), arrow::system_memory_pool())));
    if (batches_.back() == nullptr) throw std::runtime_error("a record batch is missing");
    cut_into_pieces(batches_.size() - 1);
  }
}

void IpcFile::list_stream_batches() {
  arrow::io::BufferReader source(bytes_);
  ipc::DictionaryMemo dictionaries;
  schema_ = value_of(ipc::ReadSchema(&source, &dictionaries));
  while (auto message = value_of(ipc::ReadMessage(&source, arrow::system_memory_pool()))) {
    if (message->type() == ipc::MessageType::DICTIONARY_BATCH) continue;
    batches_.push_back(std::move(message));
    cut_into_pieces(batches_.size() - 1);
  }
  if (value_of(source.Tell()) < bytes_->size())
    throw std::runtime_error("more follows the end of its stream");
}

void IpcFile::cut_into_pieces(size_t batch) {
  const ipc::DictionaryMemo none;
  const int64_t rows =
      value_of(ipc::ReadRecordBatch(*batches_[batch], arrow::schema({}), &none, options_for({})))->num_rows();
  if (rows < 0 || rows > max_rows) throw std::runtime_error("a record batch has an impossible length");
  const std::shared_ptr<arrow::Buffer> body = batches_[batch]->body();
  const auto is_plain = [&] {
    const auto is_simple = [](const auto& field) {
      return field->type()->id() != arrow::Type::NA && !has_dictionary(*field->type());
    };
    const int field =
        static_cast<int>(std::ranges::find_if(schema_->fields(), is_simple) - schema_->fields().begin());
    if (field == schema_->num_fields() || body->size() < rows / 8) return false;
    arrow::ProxyMemoryPool pool(arrow::system_memory_pool());
    read_column(batch, field, &pool);
    return pool.total_bytes_allocated() < rows / 8;
  };
  const int64_t step = rows > 2 * piece_rows && is_plain() ? piece_rows : rows;
  for (int64_t first = 0; first < rows; first += step) {
    pieces_.push_back({batch, first});
    piece_starts_.push_back(piece_starts_.back() + std::min(step, rows - first));
  }
  if (batch % 64 == 0)
    release_pages(bytes_->data(), bytes_->size());  // a header's neighbours come in with it
}

// A file has each dictionary once. A stream may extend or replace them between any two batches.
void IpcFile::read_dictionaries() const {
  std::vector<int> fields;
  for (int field = 0; field < schema_->num_fields(); ++field) {
    if (has_dictionary(*schema_->field(field)->type())) fields.push_back(field);
  }
  dictionaries_.assign(ipc::DictionaryFieldMapper(*schema_).num_fields(), {});
  const auto note = [&](size_t number, const std::shared_ptr<arrow::RecordBatch>& batch) {
    const ipc::DictionaryFieldMapper mapper(*batch->schema());
    for (const auto& [id, values] : value_of(ipc::CollectDictionaries(*batch, mapper))) {
      std::vector<Dictionary>& versions = dictionaries_.at(id);
      if (!versions.empty() && versions.back().values->data() == values->data()) continue;
      PARQUET_THROW_NOT_OK(values->ValidateFull());
      if (!versions.empty() &&
          values->Slice(0, versions.back().values->length())->Equals(versions.back().values)) {
        versions.back().values = values;
      } else {
        versions.push_back({number, values});
      }
    }
    if (number % 64 == 0) release_pages(bytes_->data(), bytes_->size());
  };
  const auto source = std::make_shared<arrow::io::BufferReader>(bytes_);
  if (!is_stream_) {
    const auto reader = value_of(ipc::RecordBatchFileReader::Open(source, options_for(fields)));
    return note(0, value_of(reader->ReadRecordBatch(0)));
  }
  const auto reader = value_of(ipc::RecordBatchStreamReader::Open(source, options_for(fields)));
  for (size_t batch = 0; batch < batches_.size(); ++batch) note(batch, value_of(reader->Next()));
}

std::shared_ptr<arrow::Array> IpcFile::read_column(size_t batch, int field, arrow::MemoryPool* pool) const {
  ipc::DictionaryMemo memo;
  if (has_dictionary(*schema_->field(field)->type())) {
    std::call_once(has_dictionaries_, [this] { read_dictionaries(); });
    PARQUET_THROW_NOT_OK(memo.fields().AddSchemaFields(*schema_));
    for (int64_t id = 0; id < std::ssize(dictionaries_); ++id) {
      const auto later = std::ranges::upper_bound(dictionaries_[id], batch, {}, &Dictionary::first_batch);
      PARQUET_THROW_NOT_OK(memo.AddDictionary(id, std::prev(later)->values->data()));
    }
  }
  const auto loaded =
      value_of(ipc::ReadRecordBatch(*batches_[batch], schema_, &memo, options_for({field}, pool)));
  PARQUET_THROW_NOT_OK(loaded->Validate());
  return loaded->column(0);
}

std::shared_ptr<arrow::Array> IpcFile::read(int piece, int field, arrow::MemoryPool* pool) const {
  const auto [batch, first_row] = pieces_.at(piece);
  return read_column(batch, field, pool)->Slice(first_row, piece_starts_[piece + 1] - piece_starts_[piece]);
}

void IpcFile::release(int piece) const {
  const std::shared_ptr<arrow::Buffer> body = batches_[pieces_.at(piece).batch]->body();
  const bool is_mapped = body->data() >= bytes_->data() && body->data() < bytes_->data() + bytes_->size();
  if (is_mapped) release_pages(body->data(), body->size());
}

}  // namespace coppice
