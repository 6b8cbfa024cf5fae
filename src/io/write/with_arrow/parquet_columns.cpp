#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <algorithm>
#include <array>

#include "base/time_text.h"
#include "io/write/column_file.h"

namespace coppice {
namespace {

// Parquet counts no time in seconds, and a day is a date.
Measure stored_measure(Measure measure) {
  const bool is_date = measure.quantity == Quantity::date && measure.unit == TimeUnit::day;
  if (!is_date)
    measure.unit = std::max(
        measure.unit, measure.quantity == Quantity::time ? TimeUnit::microsecond : TimeUnit::millisecond);
  return measure;
}

Cells as_ticks(const Cells& texts, Measure measure) {
  Cells ticks = Cells::missing(CellKind::int64, texts.size());
  for (size_t row = 0; row < texts.size(); ++row) {
    if (texts.is_missing(row)) continue;
    const std::optional<int64_t> read = parse_ticks(texts.texts[row], measure);
    if (!read) throw std::range_error(texts.texts[row] + " is beyond the range of its column's unit");
    ticks.integers[row] = *read;
    ticks.absent[row] = 0;
  }
  return ticks;
}

// Only Arrow's own schema, stored beside Parquet's, can say that a column is a duration.
std::shared_ptr<const arrow::KeyValueMetadata> schema_with_durations(const parquet::schema::NodePtr& root,
                                                                     std::span<const Measure> measures) {
  if (std::ranges::count(measures, Quantity::duration, &Measure::quantity) == 0) return nullptr;
  parquet::SchemaDescriptor described;
  described.Init(root);
  std::shared_ptr<arrow::Schema> schema;
  PARQUET_THROW_NOT_OK(parquet::arrow::FromParquetSchema(&described, &schema));
  arrow::FieldVector fields = schema->fields();
  for (size_t column = 0; column < fields.size(); ++column) {
    if (measures[column].quantity != Quantity::duration) continue;
    const int unit = static_cast<int>(measures[column].unit) - static_cast<int>(TimeUnit::second);
    fields[column] = fields[column]->WithType(arrow::duration(static_cast<arrow::TimeUnit::type>(unit)));
  }
  PARQUET_ASSIGN_OR_THROW(const auto bytes, arrow::ipc::SerializeSchema(arrow::Schema(fields)));
  const arrow::Result<std::string> encoded(arrow::util::base64_encode(bytes->ToString()));
  return arrow::key_value_metadata({"ARROW:schema"}, {*encoded});
}

parquet::schema::NodePtr field_for(const OutputColumn& column) {
  using parquet::LogicalType;
  using parquet::Type;
  const auto field = [&](Type::type stored,
                         std::shared_ptr<const LogicalType> meaning = LogicalType::None()) {
    return parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL,
                                                std::move(meaning), stored);
  };
  const Measure measure = stored_measure(column.measure);
  const auto unit = measure.unit == TimeUnit::nanosecond    ? LogicalType::TimeUnit::NANOS
                    : measure.unit == TimeUnit::microsecond ? LogicalType::TimeUnit::MICROS
                                                            : LogicalType::TimeUnit::MILLIS;
  if (measure.unit == TimeUnit::day) return field(Type::INT32, LogicalType::Date());
  if (measure.quantity == Quantity::date)
    return field(Type::INT64, LogicalType::Timestamp(measure.has_zone, unit));
  if (measure.quantity == Quantity::time) return field(Type::INT64, LogicalType::Time(false, unit));
  if (measure.quantity == Quantity::duration) return field(Type::INT64);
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
  if (writer->type() == parquet::Type::INT32)
    return write_values<parquet::Int32Type>(writer, cells, cells.integers);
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
      measures_.push_back(stored_measure(column.measure));
      const bool rarely_repeats = column.kind == CellKind::float32 || column.kind == CellKind::float64;
      if (rarely_repeats) properties.disable_dictionary(column.name);
    }
    const auto schema = std::static_pointer_cast<parquet::schema::GroupNode>(
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields));
    PARQUET_ASSIGN_OR_THROW(stream_, arrow::io::FileOutputStream::Open(path));
    writer_ = parquet::ParquetFileWriter::Open(stream_, schema, properties.build(),
                                               schema_with_durations(schema, measures_));
  }

  void write_group(std::span<const Cells> columns) override {
    parquet::RowGroupWriter* group = writer_->AppendRowGroup();
    for (size_t column = 0; column < columns.size(); ++column) {
      if (measures_[column].quantity == Quantity::number) {
        write_column(group->NextColumn(), columns[column]);
      } else {
        write_column(group->NextColumn(), as_ticks(columns[column], measures_[column]));
      }
    }
    group->Close();
  }

  void close() override {
    writer_->Close();
    PARQUET_THROW_NOT_OK(stream_->Close());
  }

 private:
  std::vector<Measure> measures_;
  std::shared_ptr<arrow::io::FileOutputStream> stream_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
};

std::unique_ptr<ColumnFile> create(const std::string& path, std::span<const OutputColumn> columns) {
  return std::make_unique<ParquetColumns>(path, columns);
}

}  // namespace

decltype(create_parquet_columns) create_parquet_columns = create;

}  // namespace coppice
