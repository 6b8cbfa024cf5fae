// coppice run.
#include <fmt/ranges.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/predict_models.h"
#include "cli/root_rank.h"
#include "cli/signals.h"
#include "device/choose_device.h"
#include "fit/footprint.h"
#include "io/files/find_inputs.h"
#include "io/source/memory_limit.h"
#include "io/source/variables.h"
#include "output/console/closing_report.h"
#include "output/console/column_table.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"
#include "output/recorder/job_recorder.h"

namespace coppice {
namespace {

std::string work_text(const Job& job) {
  if (!job.search) return "one fit";
  if (job.is_auto()) return trials_text(*job.search);
  const std::string candidates = count_text(planned_candidates(job).count, "candidate");
  const std::string how = job.search->strategy == StrategyKind::halving ? " by halving" : "";
  if (job.search->cv.column) return candidates + how;
  return fmt::format("{}{} on {}", candidates, how, count_text(nominal_folds(*job.search), "fold"));
}

std::string heading(const Comm& world, const RunCommand& command, const Job& job, int threads) {
  return fmt::format("coppice {}: {}, {}, {}{}; {}\n", COPPICE_VERSION, printable(command.job),
                     name_of(job.type), work_text(job),
                     job.data.has_many_searches() ? " for each search" : "", workers_text(world, threads));
}

std::string progress_details(const Progress& progress) {
  std::vector<std::string> parts;
  const bool is_tuning = progress.stage == "Tune";
  if (is_tuning)
    parts.push_back(count_text(
        progress.searches[0].cv->size() - std::ranges::count(progress.searches[0].cv->ranks(0), 0), "trial"));
  if (progress.fits > 1 && !is_tuning)
    parts.push_back(fmt::format("{}/{} fits", progress.fits_done, progress.fits));
  if (progress.best_score) {
    const SearchResult& search = progress.searches[progress.search];
    parts.push_back(fmt::format("best {} {}{}", name_of(search.cv->scorers()[0]),
                                score_text(*progress.best_score),
                                search.name.empty() ? "" : " for " + search.name));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

// The job.yaml among the earlier results may be the very job to run. It then stays, so it must go on saying
// what the results are.
void keep_job_file(OutputFolder& folder, const RunCommand& command, const Job& job) {
  if (!command.has_file || !folder.keep_if_own(std::string(job_file_name), command.job)) return;
  Log said_already;
  Job as_written = parse_job(read_job_file(command.job), command.job, {}, said_already);
  as_written.run = job.run;
  as_written.output = job.output;
  if (to_yaml(as_written, std::nullopt) == to_yaml(job, std::nullopt)) return;
  throw InputError(
      "with --set, a run in {} would replace its own job file {}; run a copy of that file, or choose another "
      "--output",
      in_quotes(folder.path().string()), in_quotes(command.job));
}

// Its output folder is named after the data, less any endings and wildcards.
Job job_of_flags(Comm& comm, const RunCommand& command, Log& log) {
  std::string name = std::filesystem::path(command.job).filename();
  name.resize(std::min(name.size(), name.find_first_of(".*?[${")));
  Job job;
  comm.agree([&] { job = parse_job("", name.empty() ? "tuned" : name, command.overrides, log); });
  return job;
}

// Adds the console, and the handling of signals while rows are read.
class ConsoleRecorder final : public JobRecorder {
 public:
  ConsoleRecorder(const Setting& setting, const std::string& title, Console& console)
      : JobRecorder(setting, title), world_(setting.world), job_(setting.job), console_(console) {}

 private:
  void on_progress(const Progress& progress) override {
    console_.progress(progress.stage, progress.fraction, [&] { return progress_details(progress); });
    JobRecorder::on_progress(progress);
  }

  void on_reading(bool is_under_way) override {
    reading_.reset();
    if (is_under_way) reading_.emplace(world_);
  }

  void on_rows(const Dataset& data, const LoadReport& report) override {
    JobRecorder::on_rows(data, report);
    if (world_.is_root())
      console_.print(columns_text(describe_columns(data.catalog, data.schema, job_)) + "\n");
  }

  const Comm& world_;
  const Job& job_;
  Console& console_;
  std::optional<NothingToSave> reading_;
};

std::string where_results_are(const Job& job, const JobResult& result, const OutputFolder& folder) {
  const std::string path = printable(folder.path().string());
  if (result.status() != Status::done) return fmt::format("\nThe results so far are in {}\n", path);
  const std::vector<std::string> subfolder = {job.data.has_many_searches() ? "*" : ""};
  return fmt::format("\nResults are in {}\n  {}\n", path, fmt::join(result_names(job, subfolder), "  "));
}

}  // namespace

void execute(Comm& comm, const RunCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  Job job = command.has_file ? load_job(comm, command.job, command.overrides, log)
                             : job_of_flags(comm, command, log);
  std::vector<std::filesystem::path> read_files(command.has_file ? 1 : 0, command.job);
  if (job.init_from) {
    GivenModels given = load_models(comm, *job.init_from, "model.init_from", 1, log);
    job.start = std::make_shared<const Model>(std::move(given.models.front()));
    std::ranges::copy(given.files, std::back_inserter(read_files));
  }
  comm.set_timeout_seconds(job.run.collective_timeout_seconds);
  watch_for_stop(comm, log);
  const Placement placement = find_placement(comm, job.run.threads, log);
  keep_little_freed_memory(job.run.memory_limit_bytes.value_or(placement.memory_bytes), placement.threads);
  console.print(heading(comm, command, job, placement.threads));
  const std::unique_ptr<Device> device = choose_device(comm, placement, job.run, log);

  std::unique_ptr<OutputFolder> folder;
  on_root(comm, [&] {
    using Start = OutputFolder::Start;
    folder = std::make_unique<OutputFolder>(expand_variables(job.output),
                                            command.fresh ? Start::fresh : Start::resume);
    keep_job_file(*folder, command, job);
  });
  ConsoleRecorder recorder({comm, job, placement, *device, log, since_start, folder.get()}, command.job,
                           console);
  const DoomedFiles doomed = DoomedFiles::of_results(comm, folder.get(), {read_files, job.data});
  const TableSource files = [&](const Reading& reading, InputRole role) {
    Input input = find_input(reading, role);
    doomed.spare(input.query_files);
    return input;
  };

  const JobResult result = recorder.run(files, process_stop());

  RunFacts facts = recorder.gather_facts(result);
  const bool is_stopped = result.stop != StopCause::none;
  const std::string why =
      is_stopped ? fmt::format("{} came, and the work so far is saved; run the same command{} to go on",
                               stop_text(result.stop), command.fresh ? " without --fresh" : "")
                 : first_failure(result);
  on_root(comm, [&] {
    if (recorder.publish(result, facts, why))
      console.print(closing_report(job, result, facts) + where_results_are(job, result, *folder));
    if (!is_stopped && !why.empty()) throw InputError("{}", why);
  });
  if (is_stopped) throw Stopped(why);
}

}  // namespace coppice
