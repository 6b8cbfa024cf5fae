#include "cli/command_line.h"

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "config/job.h"
#include "config/reference.h"

namespace coppice {
namespace {

constexpr std::string_view version_line = "coppice " COPPICE_VERSION "\n";

constexpr std::string_view overview =
    R"(Tunes and trains boosted trees and random forests, alone or under mpirun or srun.
Usage: coppice COMMAND ...

Commands:
  tune DATA --label COLUMN --time 60s    Find the best model that the time allows, with no job file
  run JOB.yaml                           Search the job's grid, refit the best candidate and score it
  plan JOB.yaml                          Show the columns, the work and the memory, and train nothing
  predict MODEL DATA --output FILE       Apply a model to rows
  convert DATA --output FILE.h5          Write any input as one HDF5 table
  export MODEL --output FILE.json        Write a model as XGBoost's JSON
  encode MODEL DATA --output FILE        Write rows as the numbers that the exported model takes
  generate SHAPE --rows N --output PATH  Make synthetic data of any size
  doctor                                 Check the ranks, their GPUs and the network

Options:
  -h,--help                              Print this help, or after a command its own
  --version                              Print the version

Example:
  mpirun -n 4 coppice run job.yaml --output runs/first
  coppice predict runs/first new.h5 --output predictions.csv

Exit status: 0 done; 2 the flags, job or data are wrong, or the job cannot fit; 75 stopped early
with progress saved; 1 anything else.
)";

constexpr std::string_view run_example = R"(Example:
  mpirun -n 4 coppice run job.yaml --set model.params.max_depth=8 --output runs/deeper

where job.yaml is
  data: {train: table.h5, label: y, test_size: 0.2}
  search:
    grid: {learning_rate: [0.05, 0.2], n_estimators: [100, 300]}
    scoring: roc_auc

)";

std::string suggestion(std::string_view word, std::span<const std::string_view> names) {
  const std::optional<std::string> nearest = nearest_name(word, names);
  return nearest ? fmt::format(" (did you mean {}?)", *nearest) : "";
}

void add_threads(CLI::App& app, std::optional<int>& threads) {
  constexpr int most_threads = 1 << 16;
  app.add_option("--threads", threads, "Threads on each rank (default: its share of the cores)")
      ->option_text("N")
      ->check(CLI::Range(1, most_threads));
}

void add_device(CLI::App& app, std::string& device,
                const std::string& help = "auto (the default), cpu or cuda") {
  app.add_option("--device", device, help)
      ->option_text("DEVICE")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
}

void add_overrides(CLI::App& app, std::vector<std::string>& overrides, const std::string& help) {
  app.add_option("--set", overrides, help + "; repeatable")
      ->option_text("KEY=VALUE")
      ->allow_extra_args(false);
}

template <class Text>
void add_required(CLI::App& app, const std::string& name, Text& text, const std::string& help,
                  const std::string& placeholder = " ") {
  app.add_option(name, text, help)->required()->option_text(placeholder);
}

// The flags of the commands that take a job and all of its keys.
struct JobFlags {
  std::vector<std::string> overrides;
  std::optional<std::string> output;
  std::string device;
  std::optional<int> threads;

  void add_to(CLI::App& app, std::string& job) {
    add_required(app, "JOB.yaml", job, "The job file; only rank 0 needs it");
    add_to(app);
  }

  void add_to(CLI::App& app) {
    app.add_option("--output", output, "Where the results go (default: runs/<the file's stem>)")
        ->option_text("FOLDER");
    add_overrides(app, overrides, "Override a dotted key of the job with a YAML value");
    add_device(app, device);
    add_threads(app, threads);
  }

  std::vector<std::string> as_overrides() const {
    std::vector<std::string> all = overrides;
    if (output) all.push_back("output=" + yaml_quoted(*output));
    if (!device.empty()) all.push_back("run.device=" + device);
    if (threads) all.push_back(fmt::format("run.threads={}", *threads));
    return all;
  }
};

void refuse_extras(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  if (!extras[0].starts_with('-')) {
    throw InputError("{0} does not know what to do with {1}; see {0} --help", app.get_name(),
                     in_quotes(extras[0]));
  }
  const std::string flag = extras[0].substr(0, extras[0].find('='));
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) known.push_back(option->get_name());
  }
  throw InputError("{0} has no flag {1}{2}; see {0} --help", app.get_name(), in_quotes(flag),
                   suggestion(flag, std::vector<std::string_view>(known.begin(), known.end())));
}

// Returns what to print instead, if the words ask for help or the version.
std::optional<PrintCommand> parse(CLI::App& app, std::span<const std::string> words, bool& quiet) {
  app.add_flag("--quiet", quiet, "Print only warnings and errors");
  app.set_version_flag("--version", "", "Print the version");
  app.allow_extras();
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{app.help()};
  } catch (const CLI::CallForVersion&) {
    return PrintCommand{std::string(version_line)};
  } catch (const CLI::ParseError& error) {
    refuse_extras(app);  // a misspelt flag is the likelier cause
    throw InputError("{}; see {} --help", error.what(), app.get_name());
  }
  refuse_extras(app);
  return std::nullopt;
}

Command parse_run(std::span<const std::string> words) {
  CLI::App app("Searches the job's grid, refits the best candidate and scores the test rows.", "coppice run");
  RunCommand run;
  JobFlags flags;
  flags.add_to(app, run.job);
  app.add_flag("--fresh", run.fresh, "Discard coppice's own files in the output folder, and start again");
  app.footer([] { return std::string(run_example) + job_reference_text(); });
  if (auto print = parse(app, words, run.quiet)) return *std::move(print);
  run.overrides = flags.as_overrides();
  return run;
}

Command parse_tune(std::span<const std::string> words) {
  CLI::App app("Runs a job of search.strategy: auto, and writes it beside its results as job.yaml.",
               "coppice tune");
  RunCommand run{.overrides = {"search.strategy=auto"}, .has_file = false};
  std::vector<std::string> inputs;
  std::optional<std::string> label;
  std::optional<std::string> time;
  JobFlags flags;
  add_required(app, "DATA", inputs, "Files, folders or globs to train on");
  app.add_option("--label", label, "The column to predict (default: y)")->option_text("COLUMN");
  app.add_option("--time", time, "For the search and the model, such as 90s or 2h (default: 60s)")
      ->option_text("TIME");
  flags.add_to(app);
  app.add_flag("--fresh", run.fresh, "Discard coppice's own files in the output folder, and start again");
  app.footer("Example:\n  coppice tune loans.csv --label default --time 60s --set data.test_size=0.2");
  if (auto print = parse(app, words, run.quiet)) return *std::move(print);

  run.job = inputs[0];
  std::ranges::transform(inputs, inputs.begin(), yaml_quoted);
  run.overrides.push_back(fmt::format("data.train=[{}]", fmt::join(inputs, ", ")));
  if (label) run.overrides.push_back("data.label=" + yaml_quoted(*label));
  if (time) run.overrides.push_back("search.time_budget=" + yaml_quoted(*time));
  std::ranges::copy(flags.as_overrides(), std::back_inserter(run.overrides));
  return run;
}

Command parse_plan(std::span<const std::string> words) {
  CLI::App app("Shows a job's columns, who reads which rows, its fits and its memory. It trains nothing.",
               "coppice plan");
  PlanCommand plan;
  JobFlags flags;
  flags.add_to(app, plan.job);
  app.add_option("--ranks", plan.ranks, "Plan for so many ranks (default: those that run this command)")
      ->option_text("N")
      ->check(CLI::Range(1, 1 << 20));
  app.add_flag("--json", plan.json, "Print JSON");
  app.footer("Example:\n  coppice plan job.yaml --ranks 8 --set run.memory_limit=32GiB");
  if (auto print = parse(app, words, plan.quiet)) return *std::move(print);
  plan.overrides = flags.as_overrides();
  return plan;
}

constexpr const char* model_help = "A model.h5, or the folder that holds it";
constexpr const char* data_help = "Files, folders or globs; or a JOB.yaml, for its data.train";

void add_new_rows(CLI::App& app, NewRowsFlags& flags, const std::string& about_model) {
  add_required(app, "MODEL", flags.model, about_model);
  add_required(app, "DATA", flags.inputs, data_help);
  add_required(app, "--output", flags.output, "The .csv, .h5 or .parquet file to write or replace", "FILE");
  app.add_option("--keep", flags.keep, "Copy this column of the data to the output; repeatable")
      ->option_text("COLUMN")
      ->allow_extra_args(false);
  app.add_flag("--after-sql", flags.after_sql, "The rows have been through the model's SQL step already");
  add_overrides(app, flags.overrides, "A key of data, such as data.missing=[-999], in place of the model's");
  add_threads(app, flags.threads);
}

Command parse_encode(std::span<const std::string> words) {
  CLI::App app("Writes rows as the numbers that the model's export takes, in their order.", "coppice encode");
  EncodeCommand encode;
  add_new_rows(app, encode, model_help);
  app.footer("Example:\n  coppice encode runs/first new.csv --output encoded.parquet");
  if (auto print = parse(app, words, encode.quiet)) return *std::move(print);
  return encode;
}

Command parse_predict(std::span<const std::string> words) {
  CLI::App app("Writes a model's predictions for some rows, in their order.", "coppice predict");
  PredictCommand predict;
  std::string device;
  add_new_rows(app, predict, std::string(model_help) + ", or a folder of several searches");
  app.add_flag("--shap", predict.shap, "Add each feature's exact SHAP value");
  add_device(app, device, "auto or cpu: predictions are made on the CPU");
  app.footer(
      "Example:\n  mpirun -n 4 coppice predict runs/first new.parquet --keep id --output predictions.csv");
  if (auto print = parse(app, words, predict.quiet)) return *std::move(print);
  if (device == "cuda") {
    throw InputError("predict --device cuda is not in this version of coppice; leave it out to use the CPU");
  }
  return predict;
}

Command parse_convert(std::span<const std::string> words) {
  CLI::App app("Writes any input, after its SQL step, as one HDF5 table that trains to the same model.",
               "coppice convert");
  ConvertCommand convert;
  add_required(app, "DATA", convert.inputs, data_help);
  add_required(app, "--output", convert.output, "The file to write or replace", "FILE.h5");
  add_overrides(app, convert.overrides, "A key of data, such as data.csv.header=false");
  add_threads(app, convert.threads);
  app.footer("Example:\n  mpirun -n 8 coppice convert inputs/mortgage.yaml --output mortgage.h5");
  if (auto print = parse(app, words, convert.quiet)) return *std::move(print);
  return convert;
}

Command parse_export(std::span<const std::string> words) {
  CLI::App app("Writes a model as XGBoost's JSON, which SHAP and Treelite read too.", "coppice export");
  ExportCommand exported;
  add_required(app, "MODEL", exported.model, model_help);
  add_required(app, "--output", exported.output, "The file to write or replace", "FILE.json");
  app.add_flag("--treelite", exported.for_treelite,
               "Leave out the categories' values, which Treelite refuses");
  app.add_flag("--uncalibrated", exported.is_uncalibrated, "Leave out model.calibration");
  app.footer("Example:\n  coppice export runs/first --output model.json");
  if (auto print = parse(app, words, exported.quiet)) return *std::move(print);
  return exported;
}

Command parse_generate(std::span<const std::string> words) {
  CLI::App app("Makes synthetic data for the jobs in inputs/. It is the same on any number of ranks.",
               "coppice generate");
  GenerateCommand generate;
  const auto count = CLI::Range(std::int64_t{1}, std::int64_t{1} << 40U);
  app.add_option("SHAPE", generate.shape, "dense, fingerprints or mortgage")
      ->required()
      ->option_text(" ")
      ->check(CLI::IsMember({"dense", "fingerprints", "mortgage"}));
  app.add_option("--rows", generate.rows, "How many rows")->required()->option_text("N")->check(count);
  add_required(app, "--output", generate.output, "The file or folder to make", "PATH");
  app.add_option("--features", generate.features,
                 "Columns of dense (default: 100), or bits of fingerprints (2048)")
      ->option_text("N")
      ->check(CLI::Range(1, 1 << 22));
  app.add_option("--part-rows", generate.part_rows, "Rows in each file of a folder")
      ->option_text("N")
      ->check(count);
  app.add_option("--format", generate.format,
                 "dense: parquet, h5 or csv; fingerprints: packed, csr or libsvm; mortgage: gz or txt "
                 "(default: by --output, else "
                 "the first)")
      ->option_text("FORMAT");
  app.add_option("--years", generate.years, "mortgage: the years of its quarters (default: 2000..2016)")
      ->option_text("FIRST..LAST");
  app.add_option("--seed", generate.seed, "Another seed gives other rows of the same problem (default: 0)")
      ->option_text("N");
  add_threads(app, generate.threads);
  app.footer("Example:\n  mpirun -n 4 coppice generate dense --rows 1000000 --output data/shards/train");
  if (auto print = parse(app, words, generate.quiet)) return *std::move(print);
  return generate;
}

Command parse_doctor(std::span<const std::string> words) {
  CLI::App app("Shows what each rank has, tests the collectives, and says what is wrong and the fix.",
               "coppice doctor");
  DoctorCommand doctor;
  add_device(app, doctor.device);
  add_threads(app, doctor.threads);
  app.footer("Example:\n  srun --mpi=pmix --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 coppice doctor");
  if (auto print = parse(app, words, doctor.quiet)) return *std::move(print);
  return doctor;
}

constexpr std::array<std::string_view, 9> commands = {"tune",   "run",    "plan",     "predict", "convert",
                                                      "export", "encode", "generate", "doctor"};
constexpr std::array parsers = {parse_tune,   parse_run,    parse_plan,     parse_predict, parse_convert,
                                parse_export, parse_encode, parse_generate, parse_doctor};

}  // namespace

Command parse_command_line(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError("give a command, as in: coppice run JOB.yaml; see coppice --help");
  const std::string& first = words[0];
  if (const auto* const found = std::ranges::find(commands, first); found != commands.end()) {
    return parsers.at(found - commands.begin())(std::span(words).subspan(1));
  }
  if (first == "--help" || first == "-h") return PrintCommand{std::string(overview)};
  if (first == "--version") return PrintCommand{std::string(version_line)};
  throw InputError("{} is not a command{}; see coppice --help", in_quotes(first),
                   suggestion(first, commands));
}

}  // namespace coppice
