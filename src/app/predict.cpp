// coppice predict.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "app/commands.h"
#include "app/file_names.h"
#include "app/output_file.h"
#include "app/predict_models.h"
#include "app/root_rank.h"
#include "base/error.h"
#include "base/text.h"
#include "comm/placement.h"
#include "data/input_files.h"
#include "report/predict_table.h"
#include "report/terminal.h"
#include "report/wording.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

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
void check_keys_apply(const std::vector<std::string>& overrides) {
  constexpr std::array<std::string_view, 9> keys = {"csv",          "expect_files", "format",
                                                    "label",        "max_files",    "missing",
                                                    "sql_per_file", "transpose",    "unpack_bits"};
  for (const std::string& assignment : overrides) {
    if (std::ranges::find(keys, data_key_of(assignment)) != keys.end()) continue;
    throw InputError("--set {} does not apply to predict, which of the keys of data takes {}; leave it out",
                     in_quotes(assignment.substr(0, assignment.find('='))), fmt::join(keys, ", "));
  }
}

// What the model's job stated of how to read its files. Its paths and its SQL are not taken.
DataSpec stated_by(const Model& model, Log& log) {
  DataSpec stated{.missing = model.schema.missing};
  if (model.job.empty()) return stated;
  try {
    Log said_in_training;
    const DataSpec stored = parse_job(model.job, "the model's job", {}, said_in_training).data;
    stated.csv = stored.csv;
    stated.unpack_bits = stored.unpack_bits;
  } catch (const InputError& error) {
    log.warn(fmt::format("data.csv and data.unpack_bits are not taken from the model: {}", error.what()));
  }
  return stated;
}

// Without a job file, only `data` is set.
Job job_to_read(Comm& comm, const PredictCommand& command, Log& log) {
  if (std::ranges::none_of(command.inputs, is_job_file)) {
    Job job{.data = parse_data_overrides({.train = command.inputs}, command.overrides)};
    check_keys_apply(command.overrides);
    return job;
  }
  if (command.inputs.size() > 1) {
    throw InputError("predict takes either data or one job file after the model; see coppice predict --help");
  }
  return load_job(comm, command.inputs[0], command.overrides, log);
}

// What the user did not say is left to the model.
DataSpec data_to_read(const PredictCommand& command, DataSpec data, const Model& model, Log& log) {
  const DataSpec stated = stated_by(model, log);
  const auto is_set = [&](std::string_view key) {
    return std::ranges::count(command.overrides, key, data_key_of) > 0;
  };
  if (data.missing.empty() && !is_set("missing")) data.missing = stated.missing;
  if (!data.unpack_bits && !is_set("unpack_bits")) data.unpack_bits = stated.unpack_bits;
  if (data.label.empty()) data.label = model.schema.label_name;
  if (model.schema.subset) data.for_each = model.schema.subset->column;
  // These stay as a text file spells them.
  data.keep = command.keep;
  std::erase_if(data.keep, [&](const std::string& name) {
    return std::ranges::count(model.schema.feature_names, name) > 0;
  });
  if (!is_job_file(command.inputs[0])) {
    data.csv = parse_data_overrides(stated, command.overrides).csv;  // key by key
  } else if (data.csv == CsvSpec() && !is_set("csv")) {
    data.csv = stated.csv;
  }
  return data;
}

std::vector<OutputColumn> output_columns(std::span<const std::string> kept, const ModelSet& models) {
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

// Tried before the data is read, since an SQL step may take long.
fs::path output_path(const PredictCommand& command, const DataSpec& data, std::vector<fs::path> inputs) {
  inputs.emplace_back(command.inputs[0]);
  for (const std::string& entry : data.train) {
    for (const InputFile& file : list_files(entry)) inputs.emplace_back(file.path);
  }
  open_output_file(command.output, inputs);
  return fs::weakly_canonical(expand_variables(command.output));
}

TableRequest table_request(const PredictCommand& command, const DataSpec& data, const ModelSet& models) {
  const Schema& schema = models.schema();
  TableRequest request{.features = schema.feature_names,
                       .exact = command.keep,
                       .missing = data.missing,
                       .label = data.label,
                       .numbered_columns = schema.numbered_columns,
                       .categories = schema.categories};
  if (const auto column = models.subset_column()) {
    if (std::ranges::count(request.exact, *column) == 0) request.exact.push_back(*column);
    if (models.subsets_are_text()) request.text_columns.push_back(*column);
  }
  return request;
}

}  // namespace

void execute(Comm& comm, const PredictCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  const TableFormat format = output_format(command.output);
  const Job job = job_to_read(comm, command, log);
  const Placement placement = find_placement(comm, command.threads ? command.threads : job.run.threads, log);
  GivenModels given = load_models(comm, command.model, placement.threads, log);
  const DataSpec data = data_to_read(command, job.data, given.models[0], log);
  int64_t trees = 0;
  for (const Model& model : given.models) trees += std::ssize(model.trees);
  const ModelSet models(std::move(given.models), {format, command.shap, given.are_searches});
  std::vector<OutputColumn> columns = output_columns(command.keep, models);
  fs::path output;
  on_root(comm, [&] { output = output_path(command, data, given.files); });

  const Reading reading{
      comm,
      data,
      log,
      placement.threads,
      job.run.memory_limit_bytes.value_or(placement.memory_bytes),
      job.run.scratch.value_or(""),
      [&](std::string_view stage, double fraction) { console.progress(stage, fraction, [] { return ""; }); }};
  const Input input = find_input(reading, InputRole::train);
  const TableRequest request = table_request(command, data, models);
  const Table table = open_table(reading, input, request);
  for (size_t c = 0; c < command.keep.size(); ++c) columns[c].kind = table.kind(c);
  const auto writer = comm.is_root() ? open_table_writer(output, format, columns) : nullptr;

  const std::string subset_column = models.subset_column().value_or("");
  const PredictSettings settings{
      placement.threads, command.keep.size(),
      static_cast<size_t>(std::ranges::find(request.exact, subset_column) - request.exact.begin())};
  const auto show_progress = [&](int64_t rows) {
    console.progress("Predict", static_cast<double>(rows) / static_cast<double>(table.rows()),
                     [&] { return count_text(rows, "row"); });
  };
  const int64_t without_model =
      predict_table(comm, models, table, settings,
                    {[&](const RowBatch& batch) { writer->write_batch(batch); }, show_progress});
  if (!comm.is_root()) return;
  writer->finish();
  if (without_model > 0) {
    log.warn(fmt::format("predictions are missing for {} whose value of {} has no model",
                         count_text(without_model, "row"), in_quotes(subset_column)));
  }
  console.print(fmt::format("Wrote {} to {} in {} ({}; {})\n", count_text(table.rows(), "prediction"),
                            printable(command.output), duration_text(since_start.seconds()),
                            count_text(trees, "tree"), workers_text(comm, placement.threads)));
}

}  // namespace coppice
