#include "io/parquet/arrow_files.h"

#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>

#include <fstream>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "io/parquet/with_arrow/ipc_leaves.h"

namespace coppice {
namespace {

class StoredArrow final : public StoredParquet {
 public:
  StoredArrow(const std::string& path, std::string name)
      : name_(std::move(name)), file_(path), leaves_(leaves_of(file_)) {}

  std::span<const ParquetLeaf> leaves() const override { return leaves_.described; }
  std::span<const int64_t> group_starts() const override { return file_.piece_starts(); }

  int64_t levels(int group, int leaf) const override {
    return (group_starts()[group + 1] - group_starts()[group]) * leaves_.places[leaf].width;
  }

  std::unique_ptr<ChunkReader> read_chunk(int group, int leaf) const override {
    return std::make_unique<Reader>(*this, group, leaf);
  }

 private:
  class Reader final : public ChunkReader {
   public:
    Reader(const StoredArrow& stored, int piece, int leaf) : stored_(stored), piece_(piece), leaf_(leaf) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader() override { park(); }

    ParquetBatch read(int64_t first, int64_t most, bool /*as_entries*/, ParquetBatchMemory& memory) override {
      if (!column_) load();
      return column_->read(first, std::min(most, levels() - first), memory);
    }

    void park() override {
      if (column_ && !is_unpacked()) stored_.file_.release(piece_);
      column_.reset();
    }

    int64_t held_bytes() const override {
      return is_unpacked() || !column_ ? pool_.bytes_allocated() : levels() * int64_t{sizeof(double)};
    }

    int64_t values_to_decode_again() const override { return is_unpacked() ? levels() : 0; }

   private:
    int64_t levels() const { return stored_.levels(piece_, leaf_); }
    bool is_unpacked() const { return pool_.bytes_allocated() >= levels(); }

    void load() {
      try {
        column_.emplace(stored_.file_, piece_, stored_.leaves_.places[leaf_], &pool_);
      } catch (const IpcColumn::RaggedLists&) {
        throw InputError(
            "{}: the column {} has lists of different lengths; make them equally long, or leave it out with "
            "data.drop",
            stored_.name_, in_quotes(stored_.leaves()[leaf_].name));
      }
      if (is_unpacked()) stored_.file_.release(piece_);
    }

    const StoredArrow& stored_;
    int piece_;
    int leaf_;
    arrow::ProxyMemoryPool pool_{arrow::system_memory_pool()};
    std::optional<IpcColumn> column_;
  };

  std::string name_;
  IpcFile file_;
  IpcLeaves leaves_;
};

void refuse_first_feather(const std::string& path, const std::string& name) {
  std::string head(4, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  if (head != "FEA1") return;
  throw InputError(
      "{} is Feather of version 1, which Arrow has given up; load it with pandas.read_feather, and save it "
      "again "
      "with to_feather or to_parquet",
      name);
}

}  // namespace

std::unique_ptr<StoredParquet> open_stored_arrow(const std::string& path, const std::string& name) {
  refuse_first_feather(path, name);
  try {
    return std::make_unique<StoredArrow>(path, name);
  } catch (const std::exception& error) {
    throw InputError("cannot read {} as Arrow IPC: {}; if it is damaged or cut short, copy or write it again",
                     name, cause_of(error));
  }
}

bool copy_arrow_to_parquet(const std::string& path, const std::string& name, const std::string& parquet_path,
                           const std::atomic<bool>& cancelled) {
  constexpr int64_t least_group_rows = 1 << 14;
  arrow::MemoryPool* pool = arrow::system_memory_pool();
  try {
    const IpcFile file(path);
    PARQUET_ASSIGN_OR_THROW(const auto stream, arrow::io::FileOutputStream::Open(parquet_path));
    const auto packing = parquet::WriterProperties::Builder()
                             .memory_pool(pool)
                             ->compression(parquet::Compression::SNAPPY)
                             ->build();
    PARQUET_ASSIGN_OR_THROW(const auto writer,
                            parquet::arrow::FileWriter::Open(*file.schema(), pool, stream, packing));
    const std::span<const int64_t> starts = file.piece_starts();
    // A row group takes whole pieces, and is written a column at a time.
    for (int first = 0, end = 1; end < std::ssize(starts); ++end) {
      if (starts[end] - starts[first] < least_group_rows && end + 1 < std::ssize(starts)) continue;
      PARQUET_THROW_NOT_OK(writer->NewRowGroup());
      for (int field = 0; field < file.schema()->num_fields(); ++field) {
        if (cancelled) return false;
        arrow::ArrayVector pieces;
        for (int piece = first; piece < end; ++piece) pieces.push_back(file.read(piece, field, pool));
        const auto column = std::make_shared<arrow::ChunkedArray>(std::move(pieces));
        PARQUET_THROW_NOT_OK(column->ValidateFull());
        PARQUET_THROW_NOT_OK(writer->WriteColumnChunk(column));
        for (int piece = first; piece < end; ++piece) file.release(piece);
      }
      first = end;
    }
    PARQUET_THROW_NOT_OK(writer->Close());
    PARQUET_THROW_NOT_OK(stream->Close());
  } catch (const std::exception& error) {
    throw InputError("data.sql_per_file: cannot copy {} to run.scratch as Parquet: {}", name,
                     cause_of(error));
  }
  return true;
}

}  // namespace coppice
