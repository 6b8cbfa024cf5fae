// coppice predict.
#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "app/commands.h"
#include "app/root_rank.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "comm/placement.h"
#include "data/input_files.h"
#include "model/model_file.h"
#include "report/predict_table.h"
#include "report/results.h"
#include "report/terminal.h"
#include "report/wording.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const std::string& path) { return lower_case(fs::path(path).extension().string()); }

bool is_job_file(const std::string& path) {
  return extension_of(path) == ".yaml" || extension_of(path) == ".yml";
}

std::string_view key_of(std::string_view assignment) { return assignment.substr(0, assignment.find('=')); }

void check_output_format(const std::string& output) {
  const std::string extension = extension_of(output);
  if (extension == ".csv") return;
  if (extension == ".h5" || extension == ".parquet") {
    throw InputError("--output {}: {} predictions are not in this version of coppice; write a .csv file",
                     in_quotes(output), extension);
  }
  throw InputError("--output {} must name a file that ends in .csv", in_quotes(output));
}

// The model names its own features, so the other keys would have no effect.
void check_keys_apply(const std::vector<std::string>& overrides) {
  constexpr std::array<std::string_view, 2> keys = {"data.missing", "data.label"};
  for (const std::string& assignment : overrides) {
    if (std::ranges::find(keys, key_of(assignment)) != keys.end()) continue;
    throw InputError(
        "--set {} does not apply to predict, which takes data.missing and data.label; leave it out",
        in_quotes(key_of(assignment)));
  }
}

// What to read. What the user did not say of the label and of missing values is left to the model.
struct Source {
  DataSpec data;
  bool states_missing = false;
  std::optional<int> threads;
};

Source find_source(Comm& comm, const PredictCommand& command, Log& log) {
  Source source{.threads = command.threads};
  if (std::ranges::none_of(command.inputs, is_job_file)) {
    source.data = parse_data_overrides({.train = command.inputs}, command.overrides);
    check_keys_apply(command.overrides);
  } else if (command.inputs.size() == 1) {
    const Job job = load_job(comm, command.inputs[0], command.overrides, log);
    source.data = job.data;
    if (!source.threads) source.threads = job.run.threads;
  } else {
    throw InputError("predict takes either data or one job file after the model; see coppice predict --help");
  }
  source.states_missing =
      !source.data.missing.empty() || std::ranges::count(command.overrides, "data.missing", key_of) > 0;
  return source;
}

fs::path model_path(const std::string& given) {
  const fs::path path = expand_variables(given);
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path / model_file_name : path;
}

Model load_model(Comm& comm, const std::string& given, int threads) {
  std::string path;
  std::string bytes;
  on_root(comm, [&] {
    path = model_path(given);
    bytes = read_model_bytes(path);
  });
  comm.broadcast(path);
  comm.broadcast(bytes);
  Model model;
  comm.agree([&] { model = parse_model(bytes, path, threads); });
  return model;
}

void check_may_replace(const fs::path& output, const PredictCommand& command, const DataSpec& data) {
  if (!fs::is_regular_file(output)) {
    throw InputError("--output {} is there but is not a plain file; choose another name",
                     in_quotes(command.output));
  }
  std::vector<fs::path> inputs = {model_path(command.model), command.inputs[0]};
  Log said_already;
  for (const InputFile& file : list_files(data.train, said_already)) inputs.emplace_back(file.path);
  std::error_code ignored;
  for (const fs::path& input : inputs) {
    if (!fs::equivalent(input, output, ignored)) continue;
    throw InputError("--output {} would replace {}, which this command reads; choose another name",
                     in_quotes(command.output), in_quotes(input.string()));
  }
}

std::unique_ptr<AtomicFile> open_output(const PredictCommand& command, const DataSpec& data) {
  try {
    fs::path output = expand_variables(command.output);
    if (fs::exists(output)) {
      check_may_replace(output, command, data);
      output = fs::canonical(output);  // a link stays a link
    }
    return std::make_unique<AtomicFile>(output);
  } catch (const std::system_error& error) {
    throw InputError(
        "cannot write --output {}: {}; name a file in a folder that exists and that you may write to",
        in_quotes(command.output), error.code().message());
  }
}

}  // namespace

void execute(Comm& comm, const PredictCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  check_output_format(command.output);
  const Source source = find_source(comm, command, log);
  const int threads = find_placement(comm, source.threads, log).threads;
  const Model model = load_model(comm, command.model, threads);
  check_kept_columns(model, command.keep);

  const TableRequest request{.paths = source.data.train,
                             .features = model.schema.feature_names,
                             .exact = command.keep,
                             .missing = source.states_missing ? source.data.missing : model.schema.missing,
                             .label = source.data.label.empty() ? model.schema.label_name : source.data.label,
                             .numbered_columns = model.schema.numbered_columns};
  const Table table = open_table(comm, request, log);
  std::unique_ptr<AtomicFile> file;
  on_root(comm, [&] { file = open_output(command, source.data); });

  const auto show_progress = [&](int64_t rows) {
    console.progress("Predict", static_cast<double>(rows) / static_cast<double>(table.rows()),
                     [&] { return count_text(rows, "row"); });
  };
  predict_table(comm, threads, model, table, command.keep,
                {[&](std::string_view text) { file->write(text); }, show_progress});
  if (!comm.is_root()) return;
  file->commit();
  console.print(fmt::format("Wrote {} to {} in {} ({}; {})\n", count_text(table.rows(), "prediction"),
                            printable(command.output), duration_text(since_start.seconds()),
                            count_text(std::ssize(model.trees), "tree"), workers_text(comm, threads)));
}

}  // namespace coppice
