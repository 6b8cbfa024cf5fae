#include "cli/new_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "cli/file_names.h"
#include "cli/output_file.h"
#include "cli/root_rank.h"
#include "comm/placement.h"
#include "io/files/find_inputs.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"
#include "predict/model_inputs.h"
#include "predict/predict_table.h"
#include "predict/prediction_columns.h"

namespace coppice {
namespace {

TableFormat output_format(const std::string& output) {
  for (size_t format = 0; format < table_format_names.size(); ++format) {
    if (extension_of(output) != fmt::format(".{}", table_format_names[format])) continue;
    check_can_write(static_cast<TableFormat>(format));
    return static_cast<TableFormat>(format);
  }
  throw InputError("--output {} must name a file that ends in .csv, .h5 or .parquet", in_quotes(output));
}

// Of data.csv.header=false, csv.
std::string_view data_key_of(std::string_view assignment) {
  constexpr std::string_view data = "data.";
  if (!assignment.starts_with(data)) return "";
  assignment.remove_prefix(data.size());
  return assignment.substr(0, assignment.find_first_of(".="));
}

// The model names its own features, so the other keys would have no effect.
void check_keys_apply(const std::vector<std::string>& overrides, std::string_view command) {
  constexpr std::array<std::string_view, 9> keys = {"csv",          "expect_files", "format",
                                                    "label",        "max_files",    "missing",
                                                    "sql_per_file", "transpose",    "unpack_bits"};
  for (const std::string& assignment : overrides) {
    if (std::ranges::find(keys, data_key_of(assignment)) != keys.end()) continue;
    throw InputError("--set {} does not apply to {}, which of the keys of data takes {}; leave it out",
                     in_quotes(assignment.substr(0, assignment.find('='))), command, fmt::join(keys, ", "));
  }
}

// Without a job file, only `data` is set.
Job job_to_read(Comm& comm, const NewRowsFlags& flags, std::string_view command, Log& log) {
  if (std::ranges::none_of(flags.inputs, is_job_file)) {
    Job job{.data = parse_data_overrides({.train = flags.inputs}, flags.overrides)};
    check_keys_apply(flags.overrides, command);
    return job;
  }
  if (flags.inputs.size() > 1) {
    throw InputError("{0} takes either data or one job file after the model; see coppice {0} --help",
                     command);
  }
  return load_job(comm, flags.inputs[0], flags.overrides, log);
}

// What the user did not say is left to the model. Its paths and its SQL are not taken.
DataSpec data_to_read(const NewRowsFlags& flags, DataSpec data, const Schema& schema,
                      const DataSpec& trained_on) {
  if (schema.inputs.is_from_sql && !data.sql_per_file && !flags.after_sql) {
    throw InputError(
        "the model learnt from the rows that data.sql_per_file gave, and these have not been through it; "
        "give a job "
        "that has the step, as in JOB.yaml --set data.train=FILE, or add --after-sql if they have");
  }
  const auto without_spaces = [](std::string query) {
    std::erase_if(query, [](unsigned char letter) { return std::isspace(letter) != 0 || letter == ';'; });
    return query;
  };
  if (data.sql_per_file && trained_on.sql_per_file && !flags.after_sql &&
      without_spaces(*data.sql_per_file) != without_spaces(*trained_on.sql_per_file)) {
    throw InputError(
        "this job's data.sql_per_file is not the one that the model learnt through; use that one, or add "
        "--after-sql if this one gives columns that mean the same");
  }
  const auto is_set = [&](std::string_view key) {
    return std::ranges::count(flags.overrides, key, data_key_of) > 0;
  };
  if (data.missing.empty() && !is_set("missing")) data.missing = schema.missing;
  if (!data.unpack_bits && !is_set("unpack_bits")) data.unpack_bits = trained_on.unpack_bits;
  if (data.label.empty()) data.label = schema.label_name;
  if (schema.subset) data.for_each = schema.subset->column;
  data.keep = flags.keep;
  return data;
}

// What a query gives is not laid out like the files that it read.
TextMemory text_memory(const Schema& schema, const DataSpec& trained_on, const DataSpec& data) {
  if (schema.inputs.is_from_sql && !data.sql_per_file) return {};
  return {schema.inputs.text, trained_on.csv};
}

std::vector<OutputColumn> output_columns(std::span<const std::string> kept, const RowTransform& models) {
  std::vector<OutputColumn> columns;
  columns.reserve(kept.size() + models.columns().size());
  for (const std::string& name : kept) columns.push_back({name});
  std::ranges::copy(models.columns(), std::back_inserter(columns));
  const std::optional<std::string> name = repeated_name(columns);
  if (!name) return columns;
  if (std::ranges::count(kept, *name) > 0) {
    throw InputError("--keep {0} would give the output two columns called {0}; leave it out",
                     in_quotes(*name));
  }
  throw InputError(
      "the output would have two columns called {}; rename the feature, class or label behind one "
      "of them, and train again",
      in_quotes(*name));
}

// The kept columns, then the one that chooses the model, and then its offsets.
TableRequest table_request(const DataSpec& data, Schema schema, const RowTransform& transform) {
  TableRequest request = request_for(std::move(schema));
  request.exact = data.keep;
  request.uses.assign(data.keep.size(), CellUse::copy);
  request.missing = data.missing;
  request.label = data.label;
  if (const auto column = transform.subset_column()) {
    if (transform.subsets_are_text()) request.trained[request.exact.size()].is_text = true;
    request.exact.push_back(*column);
  }
  if (const auto column = transform.offset_column()) request.exact.push_back(column->name);
  return request;
}

}  // namespace

void transform_new_rows(Comm& comm, const NewRowsFlags& flags, const NewRowsWork& work,
                        const Stopwatch& since_start) {
  Console console = make_console(comm, flags.quiet, since_start);
  Log log = console.log();
  const TableFormat format = output_format(flags.output);
  const Job job = job_to_read(comm, flags, work.command, log);
  const Placement placement = find_placement(comm, flags.threads ? flags.threads : job.run.threads, log);

  GivenModels given =
      load_models(comm, flags.model, work.takes_one_model ? work.command : "", placement.threads, log);
  Schema schema = given.models[0].schema;
  const DataSpec data = data_to_read(flags, job.data, schema, given.trained_on);
  const DoomedFiles doomed = DoomedFiles::of_output(comm, flags.output, {{flags.inputs[0]}, data, &given});
  const Reading reading{
      .comm = comm,
      .data = data,
      .log = log,
      .threads = placement.threads,
      .memory_bytes = job.run.memory_limit_bytes.value_or(placement.memory_bytes),
      .scratch = job.run.scratch.value_or(""),
      .progress = [&](std::string_view stage,
                      double fraction) { console.progress(stage, fraction, [] { return ""; }); },
      .trained = text_memory(schema, given.trained_on, data),
      .is_for_prediction = true};
  int64_t trees = 0;
  for (const Model& model : given.models) trees += std::ssize(model.trees);
  const std::unique_ptr<RowTransform> transform = work.make_transform(std::move(given), format);
  std::vector<OutputColumn> columns = output_columns(flags.keep, *transform);

  const Input input = find_new_rows(reading, schema.inputs);
  doomed.spare(input.query_files);
  const Table table = open_table(reading, input, table_request(data, std::move(schema), *transform));
  for (size_t c = 0; c < flags.keep.size(); ++c)
    columns[c] = {flags.keep[c], table.kind(c), table.measure(c)};
  const auto writer = comm.is_root() ? open_table_writer(doomed.output(), format, columns) : nullptr;
  const auto show_progress = [&](int64_t rows) {
    console.progress(work.stage, static_cast<double>(rows) / static_cast<double>(table.rows()),
                     [&] { return count_text(rows, "row"); });
  };
  const int64_t without_model =
      predict_table(comm, *transform, table,
                    {.threads = placement.threads,
                     .kept_columns = flags.keep.size(),
                     .subset_column = flags.keep.size(),
                     .offset_column = flags.keep.size() + (transform->subset_column() ? 1 : 0)},
                    {[&](const RowBatch& batch) { writer->write_batch(batch); }, show_progress});
  table.report_unseen(comm, some_names(data.train), log);
  if (!comm.is_root()) return;

  writer->finish();
  if (without_model > 0) {
    log.warn(fmt::format("predictions are missing for {} whose value of {} has no model",
                         count_text(without_model, "row"), in_quotes(data.for_each.value_or(""))));
  }
  console.print(fmt::format("Wrote {} to {} in {} ({}; {})\n", count_text(table.rows(), work.noun),
                            printable(flags.output), duration_text(since_start.seconds()),
                            count_text(trees, "tree"), workers_text(comm, placement.threads)));
}

}  // namespace coppice
