// Which files a job writes, and the writing of them all.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/job.h"
#include "report/output_folder.h"
#include "report/run_facts.h"
#include "search/final_fit.h"

namespace coppice {

inline constexpr std::string_view model_file_name = "model.h5";
inline constexpr std::string_view searches_file_name = "searches.csv";
inline constexpr std::string_view page_file_name = "report.html";
inline constexpr std::string_view job_file_name = "job.yaml";

// Whether a file, which is given without links, belongs to any job's output folder or to a copy of one.
bool is_result_file(const std::filesystem::path& file);

// Of a finished job whose searches have these subfolders, or one empty name. Each summary is last.
std::vector<std::string> result_names(const Job& job, std::span<const std::string> folders);

// Every rank has one, but `folder` is null on all but rank 0, which alone makes the calls that take no Comm.
class ResultFiles {
 public:
  // Throws InputError if somebody else's file is in the way of one whose name is known already.
  ResultFiles(const Job& job, const JobOutcome& outcome, OutputFolder* folder, int threads);

  // Once the outcome lists the searches. Throws InputError as above, or if predictions could not be written.
  void prepare();
  const std::vector<std::string>& folders() const { return folders_; }

  // Collective. The files wait until the end. The second returns the model's digest on rank 0.
  void stage_out_of_fold(Comm& team, size_t search, const PredictedRows& rows);
  std::string stage_final_fit(Comm& team, size_t search, const FinalFit& fit);

  // At once, so that they are there whatever becomes of the refit.
  void publish_scores();

  // Writes the rest, for a job that is done, stopped or failed. Sets the facts' seconds before it asks for
  // the page.
  void publish(RunFacts& facts, const Stopwatch& since_start, const std::function<std::string()>& page);

 private:
  std::filesystem::path stage(size_t search, std::string_view name);
  std::filesystem::path stage(std::string name);
  void stage_predictions(Comm& team, size_t search, const PredictedRows& rows, bool with_folds);
  void stage_scores();

  const Job& job_;
  const JobOutcome& outcome_;
  OutputFolder* folder_;
  int threads_;
  std::vector<std::string> folders_;
  std::vector<std::string> staged_;
  bool has_scores_ = false;
  double seconds_ = 0;
};

}  // namespace coppice
