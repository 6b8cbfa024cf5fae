#include "io/parquet/with_arrow/leaves.h"

#include <parquet/schema.h>

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <algorithm>

#include "io/parquet/with_arrow/arrow_schema.h"

namespace coppice {
namespace {

using Meaning = ParquetLeaf::Meaning;
using Stored = ParquetLeaf::Stored;
using parquet::schema::Node;

Stored stored_as(parquet::Type::type type) {
  // clang-format off
  switch (type) {
    case parquet::Type::BOOLEAN: return Stored::boolean;
    case parquet::Type::INT32: return Stored::int32;
    case parquet::Type::INT64: return Stored::int64;
    case parquet::Type::INT96: return Stored::int96;
    case parquet::Type::FLOAT: return Stored::float32;
    case parquet::Type::DOUBLE: return Stored::float64;
    default: return Stored::bytes;
  }
  // clang-format on
}

Measure measure_of(const parquet::LogicalType& type) {
  const auto measure = [](Quantity quantity, const auto& time) -> Measure {
    using Unit = parquet::LogicalType::TimeUnit;
    if (time.time_unit() == Unit::MILLIS) return {quantity, TimeUnit::millisecond};
    return {quantity, time.time_unit() == Unit::MICROS ? TimeUnit::microsecond : TimeUnit::nanosecond};
  };
  if (type.is_date()) return {Quantity::date, TimeUnit::day};
  if (type.is_time()) return measure(Quantity::time, static_cast<const parquet::TimeLogicalType&>(type));
  const auto& stamp = static_cast<const parquet::TimestampLogicalType&>(type);
  return {Quantity::date, measure(Quantity::date, stamp).unit, stamp.is_adjusted_to_utc()};
}

void set_meaning(ParquetLeaf& leaf, const parquet::LogicalType& type) {
  if (type.is_int()) {
    const auto& integer = static_cast<const parquet::IntLogicalType&>(type);
    leaf.integer_bits = integer.bit_width();
    if (!integer.is_signed()) leaf.meaning = Meaning::unsigned_integer;
  } else if (type.is_decimal()) {
    leaf.meaning = Meaning::decimal;
    leaf.decimal_scale = static_cast<const parquet::DecimalLogicalType&>(type).scale();
  } else if (type.is_date() || type.is_time() || type.is_timestamp()) {
    leaf.meaning = Meaning::time;
    leaf.measure = measure_of(type);
  } else if (leaf.stored == Stored::int96) {
    leaf.meaning = Meaning::time;
    leaf.measure = {Quantity::date, TimeUnit::microsecond};
  } else if (type.is_float16()) {
    leaf.meaning = Meaning::half;
  } else if (type.is_string() || type.is_enum() || type.is_JSON()) {
    leaf.meaning = Meaning::text;
  } else if (type.is_UUID()) {
    leaf.meaning = Meaning::uuid;
  } else if (type.is_null()) {
    leaf.meaning = Meaning::nothing;
  } else if (!type.is_none()) {
    leaf.problem = "of the Parquet type " + type.ToString();
  }
}

// From the top-level field down to the leaf.
std::vector<const Node*> path_to(const Node* leaf) {
  std::vector<const Node*> path;
  for (const Node* node = leaf; node->parent() != nullptr; node = node->parent()) path.push_back(node);
  std::ranges::reverse(path);
  return path;
}

bool is_map(const Node* node) {
  return node->logical_type()->is_map() || node->converted_type() == parquet::ConvertedType::MAP_KEY_VALUE;
}

bool starts_collection(const Node* node) {
  return node->is_repeated() || node->logical_type()->is_list() || is_map(node);
}

// `below` runs from the list to the leaf. Old writers leave out one or both of the levels around an element.
void describe_collection(ParquetLeaf& leaf, std::span<const Node* const> below, int repetitions) {
  const auto* parent = static_cast<const parquet::schema::GroupNode*>(below.back()->parent());
  const bool wraps_element = below.size() == 3 && below[1]->is_repeated() && parent->field_count() == 1;
  if (is_map(below[0])) {
    leaf.problem = "a map";
  } else if (repetitions != 1) {
    leaf.problem = "a list of lists";
  } else if (!wraps_element && (below.size() > 2 || !below.back()->is_repeated())) {
    leaf.problem = "a list of structs";
  } else {
    leaf.element_level = static_cast<int16_t>(leaf.value_level - (below.back()->is_optional() ? 1 : 0));
  }
}

ParquetLeaf describe_leaf(const parquet::ColumnDescriptor& column) {
  ParquetLeaf leaf{.stored = stored_as(column.physical_type()), .value_level = column.max_definition_level()};
  if (column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) leaf.fixed_bytes = column.type_length();
  set_meaning(leaf, *column.logical_type());

  const std::vector<const Node*> path = path_to(column.schema_node().get());
  leaf.root = path.front()->name();
  for (size_t depth = 0; depth < path.size(); ++depth) {
    leaf.name += (depth == 0 ? "" : ".") + path[depth]->name();
    if (!starts_collection(path[depth])) continue;
    describe_collection(leaf, std::span(path).subspan(depth), column.max_repetition_level());
    break;
  }
  return leaf;
}

using ArrowTypes = std::map<std::string, std::shared_ptr<arrow::DataType>>;  // by the names of leaves

void add_types(const std::string& name, const std::shared_ptr<arrow::DataType>& type, ArrowTypes& types) {
  if (type->num_fields() == 0) types[name] = type;
  for (const auto& field : type->fields()) {
    add_types(type->id() == arrow::Type::STRUCT ? name + "." + field->name() : name, field->type(), types);
  }
}

// Parquet has neither durations nor categories, so Arrow's writers store their own schema beside its.
ArrowTypes stored_arrow_types(const arrow::KeyValueMetadata* metadata) {
  ArrowTypes types;
  if (metadata == nullptr || !metadata->Contains("ARROW:schema")) return types;
  const arrow::Result<std::string> decoded(arrow::util::base64_decode(*metadata->Get("ARROW:schema")));
  PARQUET_THROW_NOT_OK(decoded.status());
  arrow::io::BufferReader stream(std::make_shared<arrow::Buffer>(*decoded));
  arrow::ipc::DictionaryMemo dictionaries;
  PARQUET_ASSIGN_OR_THROW(const auto schema, arrow::ipc::ReadSchema(&stream, &dictionaries));
  for (const auto& field : schema->fields()) add_types(field->name(), field->type(), types);
  return types;
}

}  // namespace

std::vector<ParquetLeaf> describe_leaves(const parquet::FileMetaData& file) {
  ArrowTypes types = stored_arrow_types(file.key_value_metadata().get());
  std::map<std::string, PandasColumn> of_pandas = pandas_columns(file.key_value_metadata().get());
  std::vector<ParquetLeaf> leaves;
  for (int index = 0; index < file.num_columns(); ++index) {
    ParquetLeaf& leaf = leaves.emplace_back(describe_leaf(*file.schema()->Column(index)));
    const PandasColumn& marks = of_pandas[leaf.root];
    const std::shared_ptr<arrow::DataType>& type = types[leaf.name];
    leaf.is_index = marks.is_index;
    leaf.is_category = marks.is_category || (type && type->id() == arrow::Type::DICTIONARY);
    if (type && type->id() == arrow::Type::DURATION && leaf.stored == Stored::int64) {
      leaf.meaning = Meaning::time;
      leaf.measure = coppice::measure_of(*type);
    }
    if (marks.is_duration && leaf.stored == Stored::float64)
      leaf.measure = {Quantity::duration, TimeUnit::microsecond};  // the SQL step's days
    if (marks.is_duration && leaf.measure.quantity == Quantity::time)
      leaf.measure.quantity = Quantity::duration;  // fastparquet's way
  }
  return leaves;
}

}  // namespace coppice
