// The fields of an Arrow schema as Parquet's leaves, and their values as Parquet stores them.
#pragma once

#include "io/parquet/stored_file.h"
#include "io/parquet/with_arrow/ipc_file.h"

namespace coppice {

// Where a leaf's values are.
struct IpcLeaf {
  int field = 0;
  std::vector<int> children;  // of the structs on the way
  int64_t width = 1;          // of its lists
};

struct IpcLeaves {
  std::vector<ParquetLeaf> described;
  std::vector<IpcLeaf> places;
};

IpcLeaves leaves_of(const IpcFile& file);

// One leaf in one piece. Every row has `width` levels, and those of a list that is null have no values.
class IpcColumn {
 public:
  struct RaggedLists : std::exception {};

  // Throws RaggedLists, or another std::exception for damage.
  IpcColumn(const IpcFile& file, int piece, const IpcLeaf& leaf, arrow::MemoryPool* pool);

  ParquetBatch read(int64_t first_level, int64_t levels, ParquetBatchMemory& memory) const;

 private:
  int64_t position_of(int64_t level) const;  // in `values_`; negative if there is no value

  int64_t width_;
  std::shared_ptr<arrow::Array> lists_;
  std::shared_ptr<arrow::DictionaryArray> codes_;
  std::shared_ptr<arrow::Array> elements_;  // of the lists, or else one for each row
  int64_t first_element_ = 0;               // as the lists count it
  std::shared_ptr<arrow::Array> values_;    // the elements, or their dictionary
};

}  // namespace coppice
