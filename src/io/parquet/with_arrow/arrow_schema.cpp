#include "io/parquet/with_arrow/arrow_schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

namespace coppice {
namespace {

template <class Type>
TimeUnit unit_of(const arrow::DataType& type) {
  static_assert(arrow::TimeUnit::SECOND == 0 && arrow::TimeUnit::NANO == 3);
  return static_cast<TimeUnit>(static_cast<const Type&>(type).unit() + static_cast<int>(TimeUnit::second));
}

}  // namespace

Measure measure_of(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::DATE32:
      return {Quantity::date, TimeUnit::day};
    case arrow::Type::DATE64:
      return {Quantity::date, TimeUnit::millisecond};
    case arrow::Type::TIMESTAMP:
      return {Quantity::date, unit_of<arrow::TimestampType>(type),
              !static_cast<const arrow::TimestampType&>(type).timezone().empty()};
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      return {Quantity::time, unit_of<arrow::TimeType>(type)};
    case arrow::Type::DURATION:
      return {Quantity::duration, unit_of<arrow::DurationType>(type)};
    default:
      return {};
  }
}

std::map<std::string, PandasColumn> pandas_columns(const arrow::KeyValueMetadata* metadata) {
  using Json = nlohmann::json;
  std::map<std::string, PandasColumn> columns;
  if (metadata == nullptr) return columns;
  const Json frame = Json::parse(metadata->Get("pandas").ValueOr(""), nullptr, false);
  if (!frame.is_object()) return columns;
  const auto text_at = [](const Json& column, const char* key) {
    return column.contains(key) && column[key].is_string() ? column[key].get<std::string>() : "";
  };
  for (const Json& column : frame.value("columns", Json::array())) {
    columns[text_at(column, column.contains("field_name") ? "field_name" : "name")] = {
        .is_category = text_at(column, "pandas_type") == "categorical",
        .is_duration = text_at(column, "numpy_type").starts_with("timedelta")};
  }
  for (const Json& index : frame.value("index_columns", Json::array())) {
    if (index.is_string()) columns[index.get<std::string>()].is_index = true;  // a range is not stored
  }
  return columns;
}

}  // namespace coppice
