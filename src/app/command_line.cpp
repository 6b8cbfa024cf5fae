#include "app/command_line.h"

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
constexpr std::array<std::string_view, 2> commands = {"run", "predict"};
constexpr std::array<std::string_view, 5> later_commands = {"plan", "convert", "export", "generate",
                                                            "doctor"};
constexpr std::array<std::string_view, 2> later_flags = {"--shap", "--fresh"};

constexpr std::string_view overview =
    R"(Tunes and trains boosted trees and random forests, alone or under mpirun or srun.
Usage: coppice COMMAND ...

Commands:
  run JOB.yaml                           Search the job's grid, refit the best candidate and score it
  predict MODEL DATA --output FILE.csv   Apply a model to rows

Options:
  -h,--help                              Print this help, or after a command its own
  --version                              Print the version

Example:
  mpirun -n 4 coppice run job.yaml --output runs/first
  coppice predict runs/first new.h5 --output predictions.csv

Exit status: 0 done, 2 the flags, job or data are wrong, 1 anything else.
)";

constexpr std::string_view run_example = R"(Example:
  mpirun -n 4 coppice run job.yaml --set model.params.max_depth=8 --output runs/deeper

where job.yaml is
  data: {train: table.h5, label: y, test_size: 0.2}
  search:
    grid: {learning_rate: [0.05, 0.2], n_estimators: [100, 300]}
    scoring: roc_auc

)";

constexpr std::string_view predict_example = R"(Example:
  mpirun -n 4 coppice predict runs/first new.h5 --keep id --output predictions.csv)";

std::string suggestion(std::string_view word, std::span<const std::string_view> names) {
  const std::optional<std::string> nearest = nearest_name(word, names);
  return nearest ? fmt::format(" (did you mean {}?)", *nearest) : "";
}

struct SharedFlags {
  std::vector<std::string> overrides;
  std::optional<std::string> device;
  std::optional<int> threads;
  bool quiet = false;
};

void add_shared_flags(CLI::App& app, SharedFlags& flags, const std::string& set_help,
                      const std::string& device_help) {
  constexpr int most_threads = 1 << 16;
  app.add_option("--set", flags.overrides, set_help)->option_text("KEY=VALUE")->allow_extra_args(false);
  app.add_option("--device", flags.device, device_help)
      ->option_text("DEVICE")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  app.add_option("--threads", flags.threads, "Threads on each rank (default: its share of the cores)")
      ->option_text("N")
      ->check(CLI::Range(1, most_threads));
  app.add_flag("--quiet", flags.quiet, "Print only warnings and errors");
  app.set_version_flag("--version", "", "Print the version");
  app.allow_extras();
}

void refuse_extras(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  if (!extras[0].starts_with('-')) {
    throw InputError("{0} does not know what to do with {1}; see {0} --help", app.get_name(),
                     in_quotes(extras[0]));
  }
  const std::string flag = extras[0].substr(0, extras[0].find('='));
  if (std::ranges::find(later_flags, flag) != later_flags.end()) {
    throw InputError("{} is not in this version of coppice; leave it out", flag);
  }
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) known.push_back(option->get_name());
  }
  throw InputError("{0} has no flag {1}{2}; see {0} --help", app.get_name(), in_quotes(flag),
                   suggestion(flag, std::vector<std::string_view>(known.begin(), known.end())));
}

// Returns what to print instead, if the words ask for help or the version.
std::optional<PrintCommand> parse(CLI::App& app, std::span<const std::string> words) {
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
  SharedFlags flags;
  std::optional<std::string> output;
  app.add_option("JOB.yaml", run.job, "The job file; only rank 0 needs it")->required()->option_text(" ");
  app.add_option("--output", output, "Where the results go (default: runs/<the job file's stem>)")
      ->option_text("FOLDER");
  add_shared_flags(app, flags, "Override a dotted key of the job with a YAML value; repeatable",
                   "auto (the default), cpu or cuda");
  app.footer([] { return std::string(run_example) + job_reference_text(); });
  if (auto print = parse(app, words)) return *std::move(print);

  run.overrides = flags.overrides;
  if (output) run.overrides.push_back("output=" + yaml_quoted(*output));
  if (flags.device) run.overrides.push_back("run.device=" + *flags.device);
  if (flags.threads) run.overrides.push_back(fmt::format("run.threads={}", *flags.threads));
  run.quiet = flags.quiet;
  return run;
}

Command parse_predict(std::span<const std::string> words) {
  CLI::App app("Writes a model's predictions for some rows, in their order.", "coppice predict");
  PredictCommand predict;
  SharedFlags flags;
  app.add_option("MODEL", predict.model, "A model.h5, or the folder that holds it")
      ->required()
      ->option_text(" ");
  app.add_option("DATA", predict.inputs, "Files, folders or globs; or a JOB.yaml, for its data.train")
      ->required()
      ->option_text(" ");
  app.add_option("--output", predict.output, "The file to write or replace")
      ->required()
      ->option_text("FILE.csv");
  app.add_option("--keep", predict.keep, "Copy this column of the data to the output; repeatable")
      ->option_text("COLUMN")
      ->allow_extra_args(false);
  add_shared_flags(app, flags, "Such as data.missing=[-999], in place of the model's; repeatable",
                   "auto or cpu: predictions are made on the CPU");
  app.footer(std::string(predict_example));
  if (auto print = parse(app, words)) return *std::move(print);

  if (flags.device == "cuda") {
    throw InputError("predict --device cuda is not in this version of coppice; leave it out to use the CPU");
  }
  predict.overrides = flags.overrides;
  predict.threads = flags.threads;
  predict.quiet = flags.quiet;
  return predict;
}

}  // namespace

Command parse_command_line(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError("give a command, as in: coppice run JOB.yaml; see coppice --help");
  const std::string& first = words[0];
  const auto rest = std::span(words).subspan(1);
  if (first == "run") return parse_run(rest);
  if (first == "predict") return parse_predict(rest);
  if (first == "--help" || first == "-h") return PrintCommand{std::string(overview)};
  if (first == "--version") return PrintCommand{std::string(version_line)};
  if (std::ranges::find(later_commands, first) != later_commands.end()) {
    throw InputError("the command {} is not in this version of coppice, which has run and predict", first);
  }
  throw InputError("{} is not a command{}; start with run or predict, or see coppice --help",
                   in_quotes(first), suggestion(first, commands));
}

}  // namespace coppice
