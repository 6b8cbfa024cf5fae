// coppice run.
#include <fmt/ranges.h>

#include "app/commands.h"
#include "app/root_rank.h"
#include "data/input_files.h"
#include "gpu/choose_device.h"
#include "report/closing_report.h"
#include "report/results.h"
#include "report/terminal.h"
#include "report/wording.h"
#include "search/run_job.h"

namespace coppice {
namespace {

std::string heading(const Comm& comm, const RunCommand& command, const Job& job, int threads) {
  const std::string work = job.search
                               ? fmt::format("{} on {} folds", count_text(job.candidate_count(), "candidate"),
                                             job.search->cv.folds)
                               : "one fit";
  return fmt::format("coppice {}: {}, {}, {}; {}\n", COPPICE_VERSION, printable(command.job),
                     name_of(job.type), work, workers_text(comm, threads));
}

void show_progress(Console& console, const Job& job, const Progress& progress) {
  const bool searching = progress.phase == Progress::Phase::search;
  const std::string_view final_stage = job.search ? "Refit" : "Fit";
  console.progress(searching ? "Search" : final_stage, progress.fraction, [&] {
    std::vector<std::string> parts;
    if (progress.scorer) {
      parts.push_back(fmt::format("best {} {}", name_of(*progress.scorer), score_text(progress.best_score)));
    }
    if (searching) parts.push_back(fmt::format("{}/{} fits", progress.fits_done, progress.fits));
    return fmt::format("{}", fmt::join(parts, ", "));
  });
}

}  // namespace

void execute(Comm& comm, const RunCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  const Job job = load_job(comm, command.job, command.overrides, log);
  std::unique_ptr<OutputFolder> folder;
  on_root(comm,
          [&] { folder = std::make_unique<OutputFolder>(expand_variables(job.output), result_names(job)); });

  const Placement placement = find_placement(comm, job.run.threads, log);
  console.print(heading(comm, command, job, placement.threads));
  const std::unique_ptr<Device> device = choose_device(comm, placement, job.run.device, log);
  const Outcome outcome = run_job(comm, *device, placement, job, log,
                                  [&](const Progress& progress) { show_progress(console, job, progress); });

  RunFacts facts{.on_gpu = device->is_gpu(), .threads = placement.threads, .warnings = log.warnings()};
  write_results(comm, folder.get(), job, outcome, *device, since_start, facts);
  if (!comm.is_root()) return;
  console.print(closing_report(job, outcome, facts));
  console.print(fmt::format("\nResults are in {}\n  {}\n", printable(folder->path().string()),
                            fmt::join(folder->names(), "  ")));
}

}  // namespace coppice
