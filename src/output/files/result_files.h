// Which files a job writes, and the writing of them all.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/job.h"
#include "output/files/run_facts.h"
#include "output/folder/output_folder.h"
#include "output/insight/insights.h"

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
  ResultFiles(const Job& job, OutputFolder* folder, int threads);

  // The searches stay current until `publish`. Throws InputError as above, or if predictions could not be
  // written.
  void prepare(std::span<const SearchResult> searches);
  const std::vector<std::string>& folders() const { return folders_; }

  // Collective. The files wait until the end.
  void stage_out_of_fold(Comm& team, size_t search, const PredictedRows& rows);
  void stage_final_fit(Comm& team, size_t search, const FinalFit& fit, const Explanation& explanation);

  // At once, so that they are there whatever becomes of the refit.
  void publish_scores();

  // Writes the rest, for a job that is done, stopped or failed. Sets the facts' seconds and digests before it
  // asks for the page.
  void publish(const JobResult& outcome, RunFacts& facts, const Stopwatch& since_start,
               const std::function<std::string()>& page);

 private:
  std::filesystem::path stage(size_t search, std::string_view name);
  std::filesystem::path stage(std::string name);
  void stage_predictions(Comm& team, size_t search, const PredictedRows& rows, bool with_folds);
  void stage_scores();

  const Job& job_;
  std::span<const SearchResult> searches_;
  std::map<size_t, std::string> model_digests_;
  OutputFolder* folder_;
  int threads_;
  std::vector<std::string> folders_;
  std::vector<std::string> staged_;
  bool has_scores_ = false;
  double seconds_ = 0;
};

}  // namespace coppice
