#include "parquet_table/with_arrow/leaves.h"

#include <parquet/schema.h>

#include <algorithm>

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

int64_t ticks_per_day(const parquet::LogicalType& type) {
  using Unit = parquet::LogicalType::TimeUnit;
  if (type.is_date()) return 1;
  const auto unit = type.is_time() ? static_cast<const parquet::TimeLogicalType&>(type).time_unit()
                                   : static_cast<const parquet::TimestampLogicalType&>(type).time_unit();
  constexpr int64_t milliseconds = 86'400'000;
  return unit == Unit::MILLIS ? milliseconds : milliseconds * (unit == Unit::MICROS ? 1000 : 1'000'000);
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
    leaf.ticks_per_day = ticks_per_day(type);
  } else if (leaf.stored == Stored::int96) {
    leaf.meaning = Meaning::time;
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

}  // namespace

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

}  // namespace coppice
