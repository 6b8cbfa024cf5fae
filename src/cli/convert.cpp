// coppice convert.
#include "io/convert/convert.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/file_names.h"
#include "cli/output_file.h"
#include "cli/root_rank.h"
#include "cli/signals.h"
#include "comm/placement.h"
#include "io/files/find_inputs.h"
#include "io/source/variables.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// Only its `data` and `run` apply.
Job job_of(Comm& comm, const ConvertCommand& command, Log& log) {
  if (std::ranges::none_of(command.inputs, is_job_file)) {
    return {.data = parse_data_overrides({.train = command.inputs, .label = "y"}, command.overrides)};
  }
  if (command.inputs.size() > 1)
    throw InputError("convert takes either data or one job file; see coppice convert --help");
  return load_job(comm, command.inputs[0], command.overrides, log);
}

// On this rank. A link stays a link.
fs::path output_path(const std::string& output) {
  const fs::path path = expand_variables(output);
  std::error_code ignored;
  return fs::is_symlink(path, ignored) && fs::exists(path, ignored) ? fs::canonical(path, ignored) : path;
}

// A model, or a table of the user's own, may have the same extension.
void check_is_ours(const std::string& output, const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored) || is_converted_table(path)) return;
  throw InputError(
      "--output {} is there already, and is not a converted table; remove it, or choose another name",
      in_quotes(output));
}

}  // namespace

void execute(Comm& comm, const ConvertCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  if (extension_of(command.output) != ".h5" && extension_of(command.output) != ".hdf5") {
    throw InputError("--output {} must name a file that ends in .h5", in_quotes(command.output));
  }
  const Job job = job_of(comm, command, log);
  if (job.run.collective_timeout_seconds > 0) comm.set_timeout_seconds(job.run.collective_timeout_seconds);
  fs::path path;
  comm.agree([&] { path = output_path(command.output); });
  const DoomedFiles doomed = DoomedFiles::of_output(comm, command.output, {{command.inputs[0]}, job.data});
  on_root(comm, [&] { check_is_ours(command.output, path); });
  const Placement placement = find_placement(comm, command.threads ? command.threads : job.run.threads, log);

  const fs::path folder = fs::path(command.output).parent_path();
  const Reading reading{
      .comm = comm,
      .data = job.data,
      .log = log,
      .threads = placement.threads,
      .memory_bytes = job.run.memory_limit_bytes.value_or(placement.memory_bytes),
      .scratch = job.run.scratch.value_or(folder.empty() ? "." : folder.string()),
      .progress = [&](std::string_view stage,
                      double fraction) { console.progress(stage, fraction, [] { return ""; }); },
      .stop = &process_stop()};
  ConvertedTable table;
  drop_output_on_stop(comm, [&] {
    const Input input = find_input(reading, InputRole::train);
    doomed.spare(input.query_files);
    table = convert_table(reading, input, path);
  });
  console.print(fmt::format("Wrote {} of {} to {} ({}) in {} ({})\n", count_text(table.rows, "row"),
                            count_text(table.columns, "column"), printable(command.output),
                            bytes_text(table.bytes), duration_text(since_start.seconds()),
                            workers_text(comm, placement.threads)));
  if (job.data.sql_per_file) {
    console.print("It holds the query's rows, so train on it with --set data.sql_per_file=null\n");
  }
}

}  // namespace coppice
