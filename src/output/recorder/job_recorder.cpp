#include "output/recorder/job_recorder.h"

#include "comm/bytes.h"

namespace coppice {
namespace {

bool has_found_anything(const JobResult& result) {
  return std::ranges::any_of(
      result.searches, [](const SearchResult& search) { return search.winner() || search.final_scores; });
}

}  // namespace

std::string first_failure(const JobResult& result) {
  const auto failed = std::ranges::find(result.searches, Status::failed, &SearchResult::status);
  return failed == result.searches.end() ? "" : in_search(failed->name) + failed->failure;
}

JobRecorder::JobRecorder(const Setting& setting, const std::string& title) : setting_(setting) {
  const auto& [world, job, placement, device, log, since_start, folder] = setting;
  world.agree([&] { files_.emplace(setting.job, setting.folder, setting.placement.threads); });
  std::vector<RankPlace> places = all_gather_values(world, RankPlace{placement.host, device.description()});
  if (world.is_root()) page_.emplace(title, job, planned_candidates(job).count, std::move(places));
  if (folder != nullptr) live_page_.emplace(*page_, *folder, since_start, [this] { return facts_of({}); });
}

JobResult JobRecorder::run(const TableSource& source, const StopToken& stop, StrategyMaker strategy) {
  const auto open_checkpoint = [this](const Identity& identity) {
    if (!live_page_) return Checkpoint();
    Checkpoint checkpoint = setting_.folder->open_checkpoint(identity, setting_.log);
    live_page_->start();
    return checkpoint;
  };
  try {
    return run_search(setting_.job, source,
                      {.comm = &setting_.world,
                       .stop = &stop,
                       .observer = this,
                       .open_checkpoint = open_checkpoint,
                       .strategy = std::move(strategy),
                       .placement = &setting_.placement,
                       .device = &setting_.device,
                       .seconds_spent = setting_.since_start.seconds()});
  } catch (const Stopped& stopped) {
    salvage(Status::stopped, stopped.what());
    throw;
  } catch (const std::exception& error) {
    salvage(Status::failed, error.what());
    throw;
  }
}

// ---- While the job runs

void JobRecorder::on_log(Log::Level level, const std::string& text) {
  level == Log::Level::warning ? setting_.log.warn(text) : setting_.log.note(text);
}

void JobRecorder::on_progress(const Progress& progress) {
  if (live_page_) live_page_->update(progress);
}

void JobRecorder::on_rows(const Dataset& /*data*/, const LoadReport& report) {
  if (page_) page_->keep(report);
}

void JobRecorder::on_searches(std::span<const SearchResult> searches) { files_->prepare(searches); }

void JobRecorder::on_scores() {
  if (live_page_) files_->publish_scores();
}

bool JobRecorder::take_out_of_fold(Comm& team, size_t search, const PredictedRows& rows) {
  files_->stage_out_of_fold(team, search, rows);
  return true;
}

void JobRecorder::on_fitted_rows(const FittedRows& fit) {
  Stopwatch watch;
  if (fit.test) insights_.test_views = view_test_rows(fit.team, fit.threads, *fit.test);
  view_seconds_ += watch.lap();
  insights_.explanation = explain(fit.team, fit.threads, fit.rows, fit.trained, fit.model, fit.spare_bytes);
  explain_seconds_ += watch.lap();
}

bool JobRecorder::take_final_fit(Comm& team, size_t search, const FinalFit& fit) {
  const Insights insights = std::exchange(insights_, {});
  if (page_) page_->keep(search, fit, insights);
  files_->stage_final_fit(team, search, fit, insights.explanation);
  return true;
}

// ---- At its end

RunFacts JobRecorder::facts_of(std::vector<RankFacts> ranks) const {
  return {.on_gpu = setting_.device.is_gpu(),
          .threads = setting_.placement.threads,
          .rank_count = setting_.world.size(),
          .ranks = std::move(ranks),
          .warnings = setting_.log.warnings()};
}

RunFacts JobRecorder::gather_facts(const JobResult& result) const {
  Comm& world = setting_.world;
  RunFacts facts =
      facts_of(all_gather_values(world, own_rank_facts(world, result, setting_.device.peak_bytes())));
  facts.total_seconds = setting_.since_start.seconds();
  return facts;
}

std::string JobRecorder::page(const JobResult& result, const RunFacts& facts, const std::string& why) {
  page_->keep(result.load);
  return page_->of_ended(result, result.status(), why, facts);
}

void JobRecorder::write(const JobResult& result, RunFacts& facts, const std::string& why) {
  facts.report_seconds = view_seconds_ + live_page_->seconds();
  facts.explain_seconds = explain_seconds_;
  files_->publish(result, facts, setting_.since_start, [&] { return page(result, facts, why); });
}

bool JobRecorder::publish(const JobResult& result, RunFacts& facts, const std::string& why) {
  const bool has_results = result.stop != StopCause::none || has_found_anything(result);
  if (live_page_) has_results ? write(result, facts, why) : live_page_->end(result, Status::failed, why);
  return has_results;
}

// Without a word to the other ranks, which may be anywhere.
void JobRecorder::salvage(Status status, const std::string& reason) {
  if (!live_page_) return;
  if (!has_found_anything(before_failure_)) return live_page_->end(before_failure_, status, reason);
  for (SearchResult& search : before_failure_.searches) {
    if (search.status == Status::stopped && status == Status::failed)
      std::tie(search.status, search.failure) = std::tie(status, reason);
  }
  try {
    RunFacts facts =
        facts_of({own_rank_facts(setting_.world, before_failure_, setting_.device.peak_bytes())});
    write(before_failure_, facts, reason);
  } catch (const std::exception& error) {
    setting_.log.warn(fmt::format("the results so far could not be written: {}", error.what()));
  }
}

}  // namespace coppice
