#include "report/results.h"

#include "base/atomic_file.h"
#include "model/model_file.h"
#include "report/predictions.h"
#include "report/score_tables.h"
#include "report/summary.h"
#include "search/fit_plan.h"

namespace coppice {
namespace {

constexpr std::string_view job_name = "job.yaml";
constexpr std::string_view cv_results_name = "cv_results.csv";
constexpr std::string_view history_name = "history.csv";
constexpr std::string_view test_predictions_name = "test_predictions.csv";
constexpr std::string_view summary_name = "summary.json";

bool has_history(const Job& job) { return has_final_fit(job) && job.type == ModelType::boosting; }

bool has_test_predictions(const Job& job) {
  return has_final_fit(job) && (!job.data.test.empty() || job.data.test_size);
}

}  // namespace

std::vector<std::string> result_names(const Job& job) {
  std::vector<std::string> names;
  if (job.search) names.emplace_back(cv_results_name);
  if (has_final_fit(job)) names.emplace_back(model_file_name);
  if (has_test_predictions(job)) names.emplace_back(test_predictions_name);
  if (has_history(job)) names.emplace_back(history_name);
  names.emplace_back(job_name);
  names.emplace_back(summary_name);
  return names;
}

void write_results(Comm& comm, OutputFolder* folder, const Job& job, const Outcome& outcome,
                   const Device& device, const Stopwatch& since_start, RunFacts& facts) {
  const Stopwatch writing;
  if (has_test_predictions(job)) {
    const FinalFit& fit = outcome.final_fit.value();
    write_test_predictions(comm, facts.threads,
                           folder != nullptr ? folder->staged(test_predictions_name) : "", fit.model,
                           fit.test_rows);
  }
  std::optional<std::string> digest;
  if (folder != nullptr) {
    write_atomically(folder->staged(job_name), to_yaml(job, outcome.schema.task));
    if (job.search) write_cv_results(folder->staged(cv_results_name), job, outcome.search.value());
    if (has_history(job)) write_history(folder->staged(history_name), outcome.final_fit.value().history);
    if (has_final_fit(job)) {
      digest = write_model(folder->staged(model_file_name), outcome.final_fit.value().model, facts.threads);
    }
  }
  facts.ranks = gather_rank_facts(comm, outcome.local_rows, device.peak_bytes());
  facts.write_seconds = writing.seconds();
  facts.total_seconds = since_start.seconds();
  if (folder == nullptr) return;
  write_atomically(folder->staged(summary_name), summary_json(job, outcome, digest, facts));
  folder->publish();
}

}  // namespace coppice
