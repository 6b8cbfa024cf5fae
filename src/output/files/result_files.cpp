#include "output/files/result_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/atomic_file.h"
#include "io/model_file/model_file.h"
#include "output/files/predictions.h"
#include "output/files/score_tables.h"
#include "output/files/summary.h"
#include "output/folder/search_folders.h"

namespace coppice {
namespace {

constexpr std::string_view cv_results_name = "cv_results.csv";
constexpr std::string_view history_name = "history.csv";
constexpr std::string_view importance_name = "feature_importance.csv";
constexpr std::string_view summary_name = "summary.json";

bool has_history(const Job& job) {
  return has_final_fit(job) && job.type == ModelType::boosting && job.ensemble() == EnsembleKind::none;
}

bool has_test_predictions(const Job& job) {
  return has_final_fit(job) && job.run.predictions && (!job.data.test.empty() || job.data.test_size);
}

std::string predictions_name(const Job& job, bool with_folds) {
  return fmt::format("{}_predictions.{}", with_folds ? "oof" : "test",
                     table_format_names.at(static_cast<size_t>(job.run.predictions.value())));
}

std::string within(const std::string& folder, std::string_view name) {
  return folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
}

// None if the searches differ in it.
std::optional<Task> common_task(const JobResult& outcome) {
  const Task first = outcome.searches.at(0).schema.task;
  for (const SearchResult& search : outcome.searches) {
    if (search.schema.task != first) return std::nullopt;
  }
  return first;
}

}  // namespace

bool is_result_file(const std::filesystem::path& file) {
  const std::string name = file.filename();
  if (name.ends_with(".coppice") || file.parent_path().filename() == ".coppice") return true;
  for (std::filesystem::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    const FileRecord record = OutputFolder::record_in(folder);
    if (record.fingerprints.contains(file.lexically_relative(folder))) return true;
    if (folder == file.parent_path() && !record.fingerprints.empty()) return false;
  }
  // In previous/, or in a copy without the record, results are known by their names and their company.
  const auto is_beside = [&](std::string_view other) {
    std::error_code ignored;
    return other != name && std::filesystem::exists(file.parent_path() / other, ignored);
  };
  constexpr std::array names = {summary_name,    model_file_name,    cv_results_name, history_name,
                                importance_name, searches_file_name, page_file_name,  job_file_name};
  const bool is_named_so = std::ranges::count(names, name) > 0 || file.stem() == "test_predictions" ||
                           file.stem() == "oof_predictions";
  return is_named_so &&
         std::ranges::any_of(std::array{summary_name, cv_results_name, importance_name}, is_beside);
}

std::vector<std::string> result_names(const Job& job, std::span<const std::string> folders) {
  std::vector<std::string> names;
  for (const std::string& folder : folders) {
    const auto add = [&](std::string_view name) { names.push_back(within(folder, name)); };
    if (job.search) add(cv_results_name);
    if (has_oof_predictions(job)) add(predictions_name(job, true));
    if (has_final_fit(job)) add(model_file_name);
    if (has_test_predictions(job)) add(predictions_name(job, false));
    if (has_history(job)) add(history_name);
    if (has_final_fit(job)) add(importance_name);
    if (!folder.empty()) add(summary_name);
  }
  if (job.data.has_many_searches()) names.emplace_back(searches_file_name);
  names.emplace_back(page_file_name);
  names.emplace_back(job_file_name);
  names.emplace_back(summary_name);
  return names;
}

ResultFiles::ResultFiles(const Job& job, OutputFolder* folder, int threads)
    : job_(job), folder_(folder), threads_(threads) {
  if (!job.data.has_many_searches()) folders_.emplace_back();
  if (folder_ != nullptr) folder_->expect(result_names(job_, folders_));
}

void ResultFiles::prepare(std::span<const SearchResult> searches) {
  searches_ = searches;
  if (folder_ == nullptr) return;
  for (const SearchResult& search : searches_) {
    if (has_oof_predictions(job_))
      check_predictions(*job_.run.predictions, search.schema, job_.data.keep, true);
    if (has_test_predictions(job_))
      check_predictions(*job_.run.predictions, search.schema, job_.data.keep, false);
  }
  if (!job_.data.has_many_searches()) return;
  std::vector<std::string> names;
  names.reserve(searches_.size());
  for (const SearchResult& search : searches_) names.push_back(search.name);
  folders_ = search_folders(names);
  folder_->expect(result_names(job_, folders_));
}

std::filesystem::path ResultFiles::stage(std::string name) {
  return folder_->staged(staged_.emplace_back(std::move(name)));
}

std::filesystem::path ResultFiles::stage(size_t search, std::string_view name) {
  return folder_ != nullptr ? stage(within(folders_.at(search), name)) : "";
}

void ResultFiles::stage_predictions(Comm& team, size_t search, const PredictedRows& rows, bool with_folds) {
  write_predictions(team, threads_, stage(search, predictions_name(job_, with_folds)), *job_.run.predictions,
                    searches_[search].schema, job_.data.keep, rows, with_folds);
}

void ResultFiles::stage_out_of_fold(Comm& team, size_t search, const PredictedRows& rows) {
  const Stopwatch watch;
  stage_predictions(team, search, rows, /*with_folds=*/true);
  seconds_ += watch.seconds();
}

void ResultFiles::stage_final_fit(Comm& team, size_t search, const FinalFit& fit,
                                  const Explanation& explanation) {
  const Stopwatch watch;
  if (has_test_predictions(job_)) stage_predictions(team, search, fit.test_rows, /*with_folds=*/false);
  if (folder_ == nullptr) return;
  if (has_history(job_)) write_history(stage(search, history_name), fit.history);
  write_importance(stage(search, importance_name), fit.model.schema, explanation);
  model_digests_[search] = write_model(stage(search, model_file_name), fit.model, threads_);
  seconds_ += watch.seconds();
}

void ResultFiles::stage_scores() {
  if (std::exchange(has_scores_, true)) return;
  for (size_t search = 0; search < folders_.size(); ++search) {
    if (const std::optional<CvResults>& results = searches_[search].cv)
      write_cv_results(stage(search, cv_results_name), job_, *results);
  }
}

void ResultFiles::publish_scores() {
  const Stopwatch watch;
  stage_scores();
  folder_->publish_so_far(std::exchange(staged_, {}));
  seconds_ += watch.seconds();
}

void ResultFiles::publish(const JobResult& outcome, RunFacts& facts, const Stopwatch& since_start,
                          const std::function<std::string()>& page) {
  const Stopwatch watch;
  searches_ = outcome.searches;
  facts.model_digests = model_digests_;
  // A write that failed has left its name, but no file.
  std::erase_if(staged_,
                [&](const std::string& name) { return !std::filesystem::exists(folder_->staged(name)); });
  stage_scores();
  const bool is_cut = job_.is_auto() && outcome.status() == Status::done;
  write_atomically(stage(std::string(job_file_name)),
                   to_yaml(is_cut ? cut_after(job_, searches_[0].cv->size()) : job_, common_task(outcome)));
  facts.write_seconds = seconds_ + watch.seconds();
  facts.total_seconds = since_start.seconds();
  const Stopwatch drawing;
  write_atomically(stage(std::string(page_file_name)), page());
  facts.report_seconds += drawing.seconds();
  for (size_t search = 0; search < folders_.size(); ++search)
    write_atomically(stage(search, summary_name), summary_json(job_, outcome, search, facts));
  if (job_.data.has_many_searches()) {
    write_searches(stage(std::string(searches_file_name)), outcome, folders_);
    write_atomically(stage(std::string(summary_name)), overall_summary_json(job_, outcome, folders_, facts));
  }
  if (outcome.status() == Status::done) {
    folder_->publish(staged_);
  } else {
    folder_->publish_so_far(staged_);
  }
}

}  // namespace coppice
