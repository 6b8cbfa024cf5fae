#include "data/dataset.h"

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "data/bin_tables.h"
#include "data/open_table.h"

namespace coppice {
namespace {

Table with_rows(Table table, std::string_view key, const std::vector<std::string>& paths) {
  if (table.rows() == 0) throw InputError("{} ({}) has no rows; give it some", key, some_names(paths));
  return table;
}

Tables open_tables(Comm& comm, const DataSpec& data, Log& log) {
  TableRequest request{
      .paths = data.train, .exact = {data.label}, .missing = data.missing, .label = data.label};
  FeatureChoice choice{data.features, data.drop, data.label};
  if (data.weight) {
    request.exact.push_back(*data.weight);
    choice.other_roles.push_back(*data.weight);
  }
  Tables tables{with_rows(open_table(comm, request, choice, log), "data.train", data.train)};
  request.features = tables.train.feature_names();
  request.numbered_columns = tables.train.numbered_columns();
  const auto open_like_train = [&](std::string_view key, const std::vector<std::string>& paths) {
    request.paths = paths;
    return with_rows(open_table(comm, request, log), key, paths);
  };
  if (!data.validation.empty()) tables.validation = open_like_train("data.validation", data.validation);
  if (!data.test.empty()) tables.test = open_like_train("data.test", data.test);
  return tables;
}

}  // namespace

Dataset load_dataset(Comm& comm, const Job& job, const BinOptions& options, Log& log) {
  const Stopwatch stopwatch;
  const Tables tables = open_tables(comm, job.data, log);
  Schema schema = schema_of(comm, tables, job.data, job.task_hint, log);
  check_job_fits_task(job, schema.task);
  Dataset dataset = bin_tables(comm, tables, std::move(schema), job.data, options, log);
  dataset.read_seconds = stopwatch.seconds() - dataset.bin_seconds;
  return dataset;
}

}  // namespace coppice
