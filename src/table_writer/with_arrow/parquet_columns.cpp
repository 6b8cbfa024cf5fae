#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <array>

#include "table_writer/column_file.h"

namespace coppice {
namespace {

parquet::schema::NodePtr field_for(const OutputColumn& column) {
  using parquet::LogicalType;
  using parquet::Type;
  const auto field = [&](Type::type stored,
                         std::shared_ptr<const LogicalType> meaning = LogicalType::None()) {
    return parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL,
                                                std::move(meaning), stored);
  };
  // clang-format off
  switch (column.kind) {
    case CellKind::boolean: return field(Type::BOOLEAN);
    case CellKind::int64: return field(Type::INT64);
    case CellKind::uint64: return field(Type::INT64, LogicalType::Int(64, false));
    case CellKind::float32: return field(Type::FLOAT);
    case CellKind::float64: return field(Type::DOUBLE);
    default: return field(Type::BYTE_ARRAY, LogicalType::String());
  }
  // clang-format on
}

template <class Type, class From>
void write_values(parquet::ColumnWriter* writer, const Cells& cells, const std::vector<From>& from) {
  constexpr size_t batch_rows = 1024;
  std::array<int16_t, batch_rows> is_there;
  std::array<typename Type::c_type, batch_rows> values;
  for (size_t first = 0; first < from.size(); first += batch_rows) {
    const size_t rows = std::min(batch_rows, from.size() - first);
    size_t count = 0;
    for (size_t i = 0; i < rows; ++i) {
      is_there[i] = cells.is_missing(first + i) ? 0 : 1;
      if (is_there[i] != 0) values[count++] = static_cast<Type::c_type>(from[first + i]);
    }
    static_cast<parquet::TypedColumnWriter<Type>*>(writer)->WriteBatch(
        static_cast<int64_t>(rows), is_there.data(), nullptr, values.data());
  }
}

void write_column(parquet::ColumnWriter* writer, const Cells& cells) {
  // clang-format off
  switch (cells.kind) {
    case CellKind::boolean: return write_values<parquet::BooleanType>(writer, cells, cells.integers);
    case CellKind::float32: return write_values<parquet::FloatType>(writer, cells, cells.reals);
    case CellKind::float64: return write_values<parquet::DoubleType>(writer, cells, cells.reals);
    case CellKind::text: return write_values<parquet::ByteArrayType>(writer, cells, cells.texts);
    default: return write_values<parquet::Int64Type>(writer, cells, cells.integers);
  }
  // clang-format on
}

class ParquetColumns : public ColumnFile {
 public:
  ParquetColumns(const std::string& path, std::span<const OutputColumn> columns) {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())
        ->compression(parquet::Compression::SNAPPY)
        ->enable_page_checksum();
    parquet::schema::NodeVector fields;
    for (const OutputColumn& column : columns) {
      fields.push_back(field_for(column));
      const bool rarely_repeats = column.kind == CellKind::float32 || column.kind == CellKind::float64;
      if (rarely_repeats) properties.disable_dictionary(column.name);
    }
    const auto schema = std::static_pointer_cast<parquet::schema::GroupNode>(
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields));
    PARQUET_ASSIGN_OR_THROW(stream_, arrow::io::FileOutputStream::Open(path));
    writer_ = parquet::ParquetFileWriter::Open(stream_, schema, properties.build());
  }

  void write_group(std::span<const Cells> columns) override {
    parquet::RowGroupWriter* group = writer_->AppendRowGroup();
    for (const Cells& cells : columns) write_column(group->NextColumn(), cells);
    group->Close();
  }

  void close() override {
    writer_->Close();
    PARQUET_THROW_NOT_OK(stream_->Close());
  }

 private:
  std::shared_ptr<arrow::io::FileOutputStream> stream_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
};

std::unique_ptr<ColumnFile> create(const std::string& path, std::span<const OutputColumn> columns) {
  return std::make_unique<ParquetColumns>(path, columns);
}

}  // namespace

decltype(create_parquet_columns) create_parquet_columns = create;

}  // namespace coppice
