#include "scheduler/job_state.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

std::span<const std::byte> bytes_in(const std::string& text) { return std::as_bytes(std::span(text)); }

std::string labels_text(const Schema& schema) {
  std::string text = "the labels in " + in_quotes(schema.label_name);
  if (schema.subset)
    text += fmt::format(" where {} is {}", in_quotes(schema.subset->column), in_quotes(schema.subset->value));
  return text;
}

}  // namespace

JobState::JobState(const Job& job, std::span<SearchResult> searches, std::vector<FitKeys> keys,
                   Checkpoint checkpoint, size_t most_held_bytes, const Stopwatch& since_reading,
                   Observer& observer)
    : job_(job),
      checkpoint_(std::move(checkpoint)),
      trees_(checkpoint_, most_held_bytes),
      keys_(std::move(keys)),
      searches_(searches),
      observer_(observer),
      best_(keys_.size()),
      best_rounds_(keys_.size()) {
  if (job.search && job.search->time_budget) budget_.emplace(job, searches, since_reading);
  for (size_t search = 0; search < keys_.size(); ++search) {
    const std::optional<Bytes> digest = checkpoint_.find(keys_[search].labels_key());
    labels_are_recorded_.push_back(digest.has_value());
    if (!digest || std::ranges::equal(*digest, bytes_in(keys_[search].labels_digest()))) continue;
    throw InputError(
        "this job differs from the one saved in {} in the data: {} have changed. Add --fresh to discard what "
        "is there, or choose another --output",
        in_quotes(job.output), labels_text(searches[search].schema));
  }
}

Params JobState::params_at_rung(size_t search, int64_t candidate) const {
  Params params = searches_[search].cv->candidate(candidate).params;
  params.n_estimators = searches_[search].cv->goal_trees(candidate).value_or(params.n_estimators);
  return params;
}

void JobState::set(size_t search, int64_t candidate, int fold, const FoldScores& scores) {
  CvResults& results = searches_[search].cv.value();
  results.set(candidate, fold, scores);
  if (!results.is_finished(candidate)) return;
  if (!budget_key_.empty()) budget_->update_reserve();
  const std::pair merit(results.rung(candidate), results.mean_score(candidate));
  if (!std::isnan(merit.second) && merit > best_[search]) best_[search] = merit;
}

std::string JobState::scores_key(size_t search, const Params& params, int fold) const {
  const bool has_classes = std::ranges::any_of(searches_[search].cv->scorers(), scores_classes);
  return keys_[search].of_scores(job_, params, fold, has_classes ? job_.threshold : 0.5);
}

std::string JobState::held_out_key(size_t search, int64_t candidate, int fold) const {
  return keys_[search].of_held_out(job_, params_at_rung(search, candidate), fold);
}

std::optional<HeldOutSample> JobState::held_out(size_t search, int64_t candidate, int fold) {
  const Bytes bytes = trees_.load(held_out_key(search, candidate, fold)).bytes;
  return bytes.empty() ? std::nullopt : std::optional(unpack<HeldOutSample>(bytes));
}

void JobState::start_budget() {
  if (!budget_) return;
  budget_key_ = "time spent after " + scores_key(0, params_at_rung(0, 0), 0);
  if (const std::optional<Bytes> earlier = checkpoint_.find(budget_key_))
    budget_->resume(unpack<SpentTime>(*earlier));
  budget_->update_reserve();
}

bool JobState::is_out_of_time() {
  if (budget_key_.empty()) return false;
  const std::scoped_lock lock(mutex_);
  if (!budget_->known_end() && since_noted_.seconds() > std::max(1.0, budget_->spent().budget / 1000)) {
    since_noted_.lap();
    checkpoint_.record(budget_key_, pack(budget_->spent()));
  }
  return budget_->is_up();
}

void JobState::end_budget(int64_t trials) {
  const std::string key = std::exchange(budget_key_, {});
  if (!key.empty() && !budget_->known_end()) checkpoint_.record(key, pack(budget_->spent(trials)));
}

void JobState::recall(size_t search) {
  const CvResults& results = searches_[search].cv.value();
  for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
    if (!results.is_pending(candidate)) continue;
    const Params params = params_at_rung(search, candidate);
    for (int fold = 0; fold < results.folds(); ++fold) {
      std::optional<Bytes> record = checkpoint_.find(scores_key(search, params, fold));
      // Version 0.1.0 put all scores under the job's threshold.
      if (!record && job_.threshold != 0.5)
        record = checkpoint_.find(keys_[search].of_scores(job_, params, fold, job_.threshold));
      if (!record) continue;
      set(search, candidate, fold, unpack<FoldScores>(*record));
    }
  }
}

std::vector<Milestone> JobState::milestones_of(const FitTask& task) const {
  std::vector<Milestone> milestones;
  for (Milestone milestone : task.group->milestones) {
    if (task.winner && milestone.candidate != task.winner) continue;
    const std::optional<CvResults>& results = searches_[task.search].cv;
    if (!task.winner && results->has(milestone.candidate, task.fold)) continue;
    if (task.fold != all_rows)
      milestone.rounds = results->goal_trees(milestone.candidate).value_or(milestone.rounds);
    milestones.push_back(milestone);
  }
  return milestones;
}

std::string JobState::key_of(const FitTask& task) const {
  return keys_[task.search].of_trees(job_, *task.group, task.fold);
}

FitOrder JobState::order_for(const FitTask& task) {
  const std::scoped_lock lock(mutex_);
  const std::optional<CvResults>& results = searches_[task.search].cv;
  FitOrder order{
      .search = task.search,
      .fold = task.fold,
      .params = task.group->params,
      .milestones = milestones_of(task),
      .is_scored = !task.winner || task.reports_held_out,
      .keeps_rounds = task.winner.has_value(),
      .is_sure_to_be_refitted = has_final_fit(job_) && !job_.is_auto() && results && results->size() == 1,
      .reports_held_out = task.reports_held_out,
      .round_cost = task.group->round_cost};
  // Only the variants that have a milestone are grown.
  std::map<size_t, size_t> places;
  for (Milestone& milestone : order.milestones) {
    const auto [place, is_new] = places.try_emplace(milestone.variant, order.variants.size());
    if (is_new) order.variants.push_back(task.group->variants[milestone.variant]);
    milestone.variant = place->second;
    order.variants[milestone.variant].n_estimators = milestone.rounds;
  }
  const Stopwatch watch;
  order.saved = trees_.load(key_of(task));
  checkpoint_seconds_ += watch.seconds();
  return order;
}

// Not before there is something to save, so that a job that is refused leaves no checkpoint.
void JobState::record_labels(size_t search) {
  is_dirty_ = true;
  if (labels_are_recorded_[search]) return;
  checkpoint_.record(keys_[search].labels_key(), bytes_in(keys_[search].labels_digest()));
  labels_are_recorded_[search] = true;
}

void JobState::enter(FitReport report) {
  const std::scoped_lock lock(mutex_);
  const size_t search = report.search;
  const Stopwatch watch;
  if (!report.in_flight.empty() || !report.kept.empty()) record_labels(search);
  for (const RoundsPiece& piece : report.in_flight) trees_.write(piece);
  for (RoundsPiece& piece : report.kept) trees_.hold(std::move(piece));
  for (FoldResult& news : report.scores) {
    set(search, news.candidate, news.fold, news.scores);
    if (!news.is_lasting) continue;
    record_labels(search);
    checkpoint_.record(scores_key(search, params_at_rung(search, news.candidate), news.fold),
                       pack(news.scores));
    if (!news.held_out.empty())
      trees_.hold({held_out_key(search, news.candidate, news.fold), 0, news.scores.fit_seconds,
                   std::move(news.held_out)});
  }
  for (const std::string& key : report.spent) trees_.forget(key);
  checkpoint_seconds_ += watch.seconds();
  searches_[search].trees_grown += report.trees;
  if (report.best_rounds > 0) best_rounds_[search] = report.best_rounds;

  progress_.fits_done += report.fits_done;
  progress_.fraction = std::min(1.0, progress_.fraction + report.work / stage_work_);
  if (!budget_key_.empty()) progress_.fraction = budget_->fraction();
  progress_.search = search;
  progress_.best_score = best_[search] ? std::optional(best_[search]->second) : std::nullopt;
  observer_.on_progress(progress_);
}

void JobState::begin_stage(std::string name, Tally all, Tally done) {
  stage_work_ = std::max(all.work, 1.0);
  progress_ = {.stage = std::move(name),
               .fraction = done.work / stage_work_,
               .fits_done = done.fits,
               .fits = all.fits,
               .searches = searches_};
}

void JobState::sync_if_due() {
  // On a slow file system, syncs become rarer rather than take over the run.
  constexpr double largest_share = 0.005;
  if (since_sync_.seconds() >= std::max(job_.run.checkpoint_seconds, sync_seconds_ / largest_share)) sync();
}

void JobState::sync() {
  // Each file costs a sync of its own, and what is left out is the quickest to grow again.
  constexpr size_t most_new_files = 256;
  const Stopwatch watch;
  std::unique_lock lock(mutex_);
  const bool was_dirty = std::exchange(is_dirty_, false);
  trees_.write_costliest(was_dirty ? most_new_files : 0);
  lock.unlock();  // other threads go on reporting while the disk is busy
  if (was_dirty) checkpoint_.sync();
  lock.lock();
  sync_seconds_ = watch.seconds();
  checkpoint_seconds_ += sync_seconds_;
  since_sync_.lap();
}

// Without a sync: the results are safe by themselves, and a torn checkpoint only costs a rerun time.
void JobState::close(const std::set<std::string>& keys) {
  const Stopwatch watch;
  trees_.forget_all_but(keys);
  trees_.write_costliest(keys.size());
  checkpoint_seconds_ += watch.seconds();
}

}  // namespace coppice
