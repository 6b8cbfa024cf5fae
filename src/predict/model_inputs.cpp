#include "predict/model_inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace coppice {
namespace {

bool is_of_libsvm(const Schema& schema, const DataSpec& data) {
  if (data.format) return data.format == FileFormat::libsvm;
  const auto names_other_format = [](const std::string& entry) {
    return std::ranges::any_of(
        std::array{".csv", ".tsv", ".parquet", ".pq", ".h5", ".hdf"},
        [&](const char* ending) { return lower_case(entry).find(ending) != std::string::npos; });
  };
  return schema.label_name == "y" && schema.feature_names.front() == "f0" &&
         schema.feature_names.back() == fmt::format("f{}", schema.feature_names.size() - 1) &&
         std::ranges::none_of(data.train, names_other_format);
}

// Of a job that gave each column of its headerless files a role, if only that of being dropped.
std::vector<std::string> headerless_columns_of(const Schema& schema, const DataSpec& data) {
  std::set<std::string> names(schema.feature_names.begin(), schema.feature_names.end());
  for (const std::vector<std::string>& more : {data.labels(), data.drop, data.keep})
    names.insert(more.begin(), more.end());
  for (const auto& role : data.role_columns()) {
    if (role) names.insert(*role);
  }
  std::vector<std::string> columns;
  while (names.erase(fmt::format("column{}", columns.size())) > 0)
    columns.push_back(fmt::format("column{}", columns.size()));
  return names.empty() ? columns : std::vector<std::string>();
}

}  // namespace

DataSpec training_data_of(const Model& model) {
  Log said_in_training;
  return model.job.empty() ? DataSpec() : parse_job(model.job, "the model's job", {}, said_in_training).data;
}

void recover_record(Schema& schema, const DataSpec& data) {
  if (schema.inputs.knows_quantities) return;
  schema.inputs.is_from_sql = data.sql_per_file.has_value();
  schema.inputs.is_sparse = !data.sql_per_file && schema.categories.empty() && is_of_libsvm(schema, data) &&
                            std::ranges::count(schema.missing, 0) == 0;
  if (data.sql_per_file || !data.features.empty()) return;
  TextRecord& text = schema.inputs.text;
  text.headerless_columns = headerless_columns_of(schema, data);
  if (data.drop.empty() && is_of_libsvm(schema, data)) text.index_count = std::ssize(schema.feature_names);
}

TableRequest request_for(Schema schema) {
  schema.feature_names.resize(schema.input_names().size());
  return {.features = std::move(schema.feature_names),
          .missing = std::move(schema.missing),
          .numbered_columns = schema.numbered_columns,
          .categories = std::move(schema.categories),
          .inputs = std::move(schema.inputs)};
}

}  // namespace coppice
