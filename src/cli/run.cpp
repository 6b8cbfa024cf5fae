// coppice run.
#include <fmt/ranges.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/root_rank.h"
#include "cli/signals.h"
#include "comm/bytes.h"
#include "device/choose_device.h"
#include "engine/engine.h"
#include "fit/footprint.h"
#include "io/files/find_inputs.h"
#include "io/source/memory_limit.h"
#include "io/source/variables.h"
#include "output/console/closing_report.h"
#include "output/console/column_table.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"
#include "output/files/result_files.h"
#include "output/page/live_page.h"

namespace coppice {
namespace {

std::string work_text(const Job& job) {
  if (!job.search) return "one fit";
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
  if (progress.fits > 1) parts.push_back(fmt::format("{}/{} fits", progress.fits_done, progress.fits));
  if (progress.best_score) {
    const SearchResult& search = progress.searches[progress.search];
    parts.push_back(fmt::format("best {} {}{}", name_of(search.cv->scorers()[0]),
                                score_text(*progress.best_score),
                                search.name.empty() ? "" : " for " + search.name));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool has_found_anything(const JobResult& outcome) {
  return std::ranges::any_of(
      outcome.searches, [](const SearchResult& search) { return search.winner() || search.final_scores; });
}

// Empty if no search has failed.
std::string first_failure(const JobResult& outcome) {
  const auto failed = std::ranges::find(outcome.searches, Status::failed, &SearchResult::status);
  return failed == outcome.searches.end() ? "" : in_search(failed->name) + failed->failure;
}

// The job.yaml among the earlier results may be the very job to run. It then stays, so it must go on saying
// what the results are.
void keep_job_file(OutputFolder& folder, const RunCommand& command, const Job& job) {
  if (!folder.keep_if_own(std::string(job_file_name), command.job)) return;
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

// The engine's client: it shows the progress, and writes the results as they come.
class RunningJob final : private Observer {
 public:
  // Collective.
  RunningJob(Comm& world, const RunCommand& command, const Stopwatch& since_start)
      : world_(world),
        since_start_(since_start),
        is_fresh_(command.fresh),
        console_(make_console(world, command.quiet, since_start)),
        log_(console_.log()),
        job_(load_job(world, command.job, command.overrides, log_)) {
    world.set_timeout_seconds(job_.run.collective_timeout_seconds);
    watch_for_stop(world, log_);
    placement_ = find_placement(world, job_.run.threads, log_);
    keep_little_freed_memory(job_.run.memory_limit_bytes.value_or(placement_.memory_bytes),
                             placement_.threads);
    console_.print(heading(world, command, job_, placement_.threads));
    device_ = choose_device(world, placement_, job_.run, log_);
    world.agree([&] {
      using Start = OutputFolder::Start;
      if (world.is_root()) {
        folder_.emplace(expand_variables(job_.output), command.fresh ? Start::fresh : Start::resume);
        keep_job_file(*folder_, command, job_);
      }
      files_.emplace(job_, folder_ ? &*folder_ : nullptr, placement_.threads);
    });
    doomed_.emplace(
        DoomedFiles::of_results(world, folder_ ? &*folder_ : nullptr, {{command.job}, job_.data}));
    std::vector<RankPlace> places =
        all_gather_values(world, RankPlace{placement_.host, device_->description()});
    if (!folder_) return;
    page_.emplace(command.job, job_, planned_candidates(job_).count, std::move(places));
    live_page_.emplace(*page_, *folder_, since_start, [this] { return facts_of({}); });
  }

  // Collective.
  void run() {
    const JobResult result = search();
    RunFacts facts = facts_of(all_gather_values(world_, own_facts(result)));
    const bool is_stopped = result.stop != StopCause::none;
    const std::string why = is_stopped ? stop_message(result.stop) : first_failure(result);
    on_root(world_, [&] {
      // A job that found nothing leaves the earlier results where they are.
      if (is_stopped || has_found_anything(result)) {
        finish(result, facts, why);
      } else {
        live_page_->end(result, Status::failed, why);
      }
      if (!is_stopped && !why.empty()) throw InputError("{}", why);
    });
    if (is_stopped) throw Stopped(why);
  }

 private:
  JobResult search() {
    const TableSource files = [this](const Reading& reading, InputRole role) {
      Input input = find_input(reading, role);
      doomed_->spare(input.query_files);
      return input;
    };
    const auto open_checkpoint = [this](const Identity& identity) {
      Checkpoint checkpoint = folder_->open_checkpoint(identity, log_);
      live_page_->start();
      return checkpoint;
    };
    try {
      return run_search(job_, files,
                        {.comm = &world_,
                         .stop = &process_stop(),
                         .observer = this,
                         .open_checkpoint = open_checkpoint,
                         .placement = &placement_,
                         .device = device_.get(),
                         .seconds_spent = since_start_.seconds()});
    } catch (const Stopped& stop) {
      salvage(Status::stopped, stop.what());
      throw;
    } catch (const std::exception& error) {
      salvage(Status::failed, error.what());
      throw;
    }
  }

  void on_log(Log::Level level, const std::string& text) override {
    level == Log::Level::warning ? log_.warn(text) : log_.note(text);
  }

  void on_progress(const Progress& progress) override {
    console_.progress(progress.stage, progress.fraction, [&] { return progress_details(progress); });
    live_page_->update(progress);
  }

  void on_reading(bool is_under_way) override {
    reading_.reset();
    if (is_under_way) reading_.emplace(world_);
  }

  void on_rows(const Dataset& data, const LoadReport& report) override {
    if (!page_) return;
    page_->keep(report);
    console_.print(columns_text(describe_columns(data.catalog, data.schema, job_)) + "\n");
  }

  void on_searches(std::span<const SearchResult> searches) override { files_->prepare(searches); }
  void on_scores() override { files_->publish_scores(); }

  bool take_out_of_fold(Comm& team, size_t search, const PredictedRows& rows) override {
    files_->stage_out_of_fold(team, search, rows);
    return true;
  }

  void on_fitted_rows(const FittedRows& fit) override {
    Stopwatch watch;
    if (fit.test) insights_.test_views = view_test_rows(fit.team, fit.threads, *fit.test);
    view_seconds_ += watch.lap();
    insights_.explanation = explain(fit.team, fit.threads, fit.rows, fit.trained, fit.model, fit.spare_bytes);
    explain_seconds_ += watch.lap();
  }

  bool take_final_fit(Comm& team, size_t search, const FinalFit& fit) override {
    const Insights insights = std::exchange(insights_, {});
    if (page_) page_->keep(search, fit, insights);
    files_->stage_final_fit(team, search, fit, insights.explanation);
    return true;
  }

  void on_failure(JobResult&& so_far) override { before_failure_ = std::move(so_far); }

  std::string stop_message(StopCause cause) const {
    return fmt::format("{} came, and the work so far is saved; run the same command{} to go on",
                       stop_text(cause), is_fresh_ ? " without --fresh" : "");
  }

  RankFacts own_facts(const JobResult& result) const {
    return own_rank_facts(world_, result, device_->peak_bytes());
  }

  RunFacts facts_of(std::vector<RankFacts> ranks) const {
    return {.on_gpu = device_->is_gpu(),
            .threads = placement_.threads,
            .rank_count = world_.size(),
            .ranks = std::move(ranks),
            .warnings = log_.warnings()};
  }

  void publish(const JobResult& result, RunFacts& facts, const std::string& why) {
    facts.report_seconds = view_seconds_ + live_page_->seconds();
    facts.explain_seconds = explain_seconds_;
    page_->keep(result.load);
    files_->publish(result, facts, since_start_,
                    [&] { return page_->of_ended(result, result.status(), why, facts); });
  }

  void finish(const JobResult& result, RunFacts& facts, const std::string& why) {
    publish(result, facts, why);
    console_.print(closing_report(job_, result, facts));
    const std::string path = printable(folder_->path().string());
    if (result.status() != Status::done) {
      console_.print(fmt::format("\nThe results so far are in {}\n", path));
      return;
    }
    const std::vector<std::string> folder = {job_.data.has_many_searches() ? "*" : ""};
    console_.print(
        fmt::format("\nResults are in {}\n  {}\n", path, fmt::join(result_names(job_, folder), "  ")));
  }

  // Without a word to the other ranks, which may be anywhere.
  void salvage(Status status, const std::string& reason) {
    if (!world_.is_root()) return;
    if (!has_found_anything(before_failure_)) return live_page_->end(before_failure_, status, reason);
    for (SearchResult& search : before_failure_.searches) {
      if (search.status == Status::stopped && status == Status::failed)
        std::tie(search.status, search.failure) = std::tie(status, reason);
    }
    try {
      RunFacts facts = facts_of({own_facts(before_failure_)});
      publish(before_failure_, facts, reason);
    } catch (const std::exception& error) {
      log_.warn(fmt::format("the results so far could not be written: {}", error.what()));
    }
  }

  Comm& world_;
  const Stopwatch& since_start_;
  bool is_fresh_;
  Console console_;
  Log log_;
  Job job_;
  Placement placement_;
  std::unique_ptr<Device> device_;
  std::optional<OutputFolder> folder_;  // on rank 0
  std::optional<ResultFiles> files_;
  std::optional<DoomedFiles> doomed_;
  std::optional<ReportPage> page_;  // both on rank 0
  std::optional<LivePage> live_page_;
  std::optional<NothingToSave> reading_;
  Insights insights_;  // of the final fit that is under way
  JobResult before_failure_;
  double view_seconds_ = 0;
  double explain_seconds_ = 0;
};

}  // namespace

void execute(Comm& comm, const RunCommand& command, const Stopwatch& since_start) {
  RunningJob(comm, command, since_start).run();
}

}  // namespace coppice
