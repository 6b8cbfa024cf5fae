// coppice run.
#include <fmt/ranges.h>

#include "app/commands.h"
#include "app/output_file.h"
#include "app/root_rank.h"
#include "base/error.h"
#include "comm/bytes.h"
#include "gpu/choose_device.h"
#include "page/live_page.h"
#include "report/closing_report.h"
#include "report/results.h"
#include "report/terminal.h"
#include "report/wording.h"
#include "search/footprint.h"
#include "search/run_job.h"
#include "search/search_survey.h"
#include "source/variables.h"

namespace coppice {
namespace {

std::string work_text(const Job& job) {
  if (!job.search) return "one fit";
  const std::string candidates = count_text(job.candidate_count(), "candidate");
  const std::string how = job.search->strategy == Strategy::halving ? " by halving" : "";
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
    const Outcome& search = progress.outcome->searches[progress.search];
    parts.push_back(fmt::format("best {} {}{}", name_of(search.search->scorers()[0]),
                                score_text(*progress.best_score),
                                search.name.empty() ? "" : " for " + search.name));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool has_found_anything(const JobOutcome& outcome) {
  return std::ranges::any_of(outcome.searches,
                             [](const Outcome& search) { return search.winner() || search.final_scores; });
}

// Empty if no search has failed.
std::string first_failure(const JobOutcome& outcome) {
  const auto failed = std::ranges::find(outcome.searches, Status::failed, &Outcome::status);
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

class RunningJob {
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
    watch_for_stop(world, job_.run.time_limit_seconds, since_start, log_);
    placement_ = find_placement(world, job_.run.threads, log_);
    console_.print(heading(world, command, job_, placement_.threads));
    device_ = choose_device(world, placement_, job_.run, log_);
    world.agree([&] {
      using Start = OutputFolder::Start;
      if (world.is_root()) {
        folder_.emplace(expand_variables(job_.output), command.fresh ? Start::fresh : Start::resume);
        keep_job_file(*folder_, command, job_);
      }
      files_.emplace(job_, outcome_, folder_ ? &*folder_ : nullptr, placement_.threads);
    });
    doomed_.emplace(
        DoomedFiles::of_results(world, folder_ ? &*folder_ : nullptr, {{command.job}, job_.data}));
    std::vector<RankPlace> places = gather_places(world, {placement_.host, device_->description()});
    if (!folder_) return;
    page_.emplace(command.job, job_, outcome_, std::move(places));
    live_page_.emplace(*page_, *folder_, since_start, [this] { return facts_of({}); });
  }

  // Collective.
  void run() {
    try {
      run_job({world_, *device_, placement_, job_}, hooks(), log_, outcome_);
    } catch (const std::exception& error) {
      if (world_.is_root()) salvage(error);
      throw;
    }
    RunFacts facts = facts_of(all_gather_joined(world_, std::vector{own_facts()}));
    const bool is_stopped = outcome_.stop != StopCause::none;
    const std::string why = is_stopped ? stop_message() : first_failure(outcome_);
    on_root(world_, [&] {
      // A job that found nothing leaves the earlier results where they are.
      if (is_stopped || has_found_anything(outcome_)) {
        finish(facts, why);
      } else {
        live_page_->end(Status::failed, why);
      }
      if (!is_stopped && !why.empty()) throw InputError("{}", why);
    });
    if (is_stopped) throw Stopped(why);
  }

 private:
  JobHooks hooks() {
    return {.progress =
                [this](const Progress& progress) {
                  console_.progress(progress.stage, progress.fraction,
                                    [&] { return progress_details(progress); });
                  if (live_page_) live_page_->update(progress);
                },
            .check_query_files = [this](std::span<const std::string> files) { doomed_->spare(files); },
            .connect = [this](Comm& team) { return connect_team(*device_, team); },
            .open_checkpoint =
                [this](const Identity& identity) {
                  files_->prepare();
                  std::unique_ptr<Checkpoint> checkpoint = folder_->open_checkpoint(identity, log_);
                  live_page_->start();
                  return checkpoint;
                },
            .keep_scores = [this] { files_->publish_scores(); },
            .keep_out_of_fold = std::bind_front(&ResultFiles::stage_out_of_fold, &*files_),
            .keep_final_fit =
                [this](Comm& team, size_t search, const FinalFit& fit) {
                  view_seconds_ += fit.view_seconds;
                  explain_seconds_ += fit.explain_seconds;
                  if (page_) page_->keep(search, fit);
                  return files_->stage_final_fit(team, search, fit);
                }};
  }

  std::string stop_message() const {
    return fmt::format("{} came, and the work so far is saved; run the same command{} to go on",
                       stop_text(outcome_.stop), is_fresh_ ? " without --fresh" : "");
  }

  RankFacts own_facts() const { return own_rank_facts(world_, outcome_, device_->peak_bytes()); }

  RunFacts facts_of(std::vector<RankFacts> ranks) const {
    return {.on_gpu = device_->is_gpu(),
            .threads = placement_.threads,
            .rank_count = world_.size(),
            .ranks = std::move(ranks),
            .warnings = log_.warnings()};
  }

  void publish(RunFacts& facts, const std::string& why) {
    facts.report_seconds = view_seconds_ + live_page_->seconds();
    facts.explain_seconds = explain_seconds_;
    files_->publish(facts, since_start_, [&] { return page_->of_ended(outcome_.status(), why, facts); });
  }

  void finish(RunFacts& facts, const std::string& why) {
    publish(facts, why);
    console_.print(closing_report(job_, outcome_, facts));
    const std::string path = printable(folder_->path().string());
    if (outcome_.status() != Status::done) {
      console_.print(fmt::format("\nThe results so far are in {}\n", path));
      return;
    }
    const std::vector<std::string> folder = {job_.data.has_many_searches() ? "*" : ""};
    console_.print(
        fmt::format("\nResults are in {}\n  {}\n", path, fmt::join(result_names(job_, folder), "  ")));
  }

  // Without a word to the other ranks, which may be anywhere.
  void salvage(const std::exception& cause) {
    const std::string reason = cause.what();
    if (!has_found_anything(outcome_)) {
      const bool is_stopped = dynamic_cast<const Stopped*>(&cause) != nullptr;
      live_page_->end(is_stopped ? Status::stopped : Status::failed, reason);
      return;
    }
    for (Outcome& search : outcome_.searches) {
      if (search.status != Status::stopped) continue;
      search.status = Status::failed;
      search.failure = reason;
    }
    try {
      RunFacts facts = facts_of({own_facts()});
      publish(facts, reason);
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
  JobOutcome outcome_;
  std::optional<OutputFolder> folder_;  // on rank 0
  std::optional<ResultFiles> files_;
  std::optional<DoomedFiles> doomed_;
  std::optional<ReportPage> page_;  // both on rank 0
  std::optional<LivePage> live_page_;
  double view_seconds_ = 0;
  double explain_seconds_ = 0;
};

}  // namespace

void execute(Comm& comm, const RunCommand& command, const Stopwatch& since_start) {
  RunningJob(comm, command, since_start).run();
}

}  // namespace coppice
