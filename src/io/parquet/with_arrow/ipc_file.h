// An Arrow IPC file or stream, from which any column of any stretch of rows is read alone.
#pragma once

#include <arrow/array.h>
#include <arrow/ipc/message.h>
#include <arrow/record_batch.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace coppice {

// The file is mapped, so what it stores plainly takes memory only while it is read. A compressed column of a
// record batch is unpacked whole. Any thread may use it, and a fault in the file is a std::exception.
class IpcFile {
 public:
  explicit IpcFile(const std::string& path);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  // A piece is a record batch, or a part of a long one that is not compressed.
  std::span<const int64_t> piece_starts() const { return piece_starts_; }  // then the total

  // Its lengths are checked, but not its values. What it unpacks comes from `pool`.
  std::shared_ptr<arrow::Array> read(int piece, int field, arrow::MemoryPool* pool) const;

  // Gives the piece's pages back to the system. Its arrays stay valid.
  void release(int piece) const;

 private:
  struct Piece {
    size_t batch = 0;
    int64_t first_row = 0;  // within the batch
  };

  // The values of a dictionary column, from some batch on.
  struct Dictionary {
    size_t first_batch = 0;
    std::shared_ptr<arrow::Array> values;
  };

  void list_file_batches();
  void list_stream_batches();
  void cut_into_pieces(size_t batch);
  void read_dictionaries() const;
  std::shared_ptr<arrow::Array> read_column(size_t batch, int field, arrow::MemoryPool* pool) const;

  std::shared_ptr<arrow::Buffer> bytes_;
  bool is_stream_ = false;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::unique_ptr<arrow::ipc::Message>> batches_;
  std::vector<Piece> pieces_;
  std::vector<int64_t> piece_starts_ = {0};
  mutable std::once_flag has_dictionaries_;
  mutable std::vector<std::vector<Dictionary>> dictionaries_;  // in the order of the schema
};

}  // namespace coppice
