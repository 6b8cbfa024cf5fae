// Keeps report.html current while the job runs.
#pragma once

#include <functional>

#include "base/stopwatch.h"
#include "output/folder/output_folder.h"
#include "output/page/report_page.h"

namespace coppice {

// For one thread at a time. A page that cannot be written never ends the job.
class LivePage {
 public:
  // The references outlive it.
  LivePage(const ReportPage& page, OutputFolder& folder, const Stopwatch& since_start,
           std::function<RunFacts()> facts);

  // The job can no longer be refused, so earlier results may make way. Until then it writes only where there
  // are none.
  void start() { may_write_ = true; }

  // Cheap, but every few seconds it writes; a large page so seldom that it takes a three-hundredth of the
  // time.
  void update(const Progress& progress);

  // For a job that ends without results. It writes only if a page says that the job is running.
  void end(const JobResult& result, Status status, const std::string& why);

  double seconds() const { return seconds_; }  // that writing has taken

 private:
  RunFacts facts_now() const;
  void write(const std::function<std::string()>& text);

  const ReportPage& page_;
  OutputFolder& folder_;
  const Stopwatch& since_start_;
  std::function<RunFacts()> facts_;
  bool may_write_;
  bool has_written_ = false;
  double seconds_ = 0;
  double due_seconds_;
  double refresh_seconds_;

  std::string stage_;
  double stage_start_seconds_ = 0;
  double stage_start_fraction_ = 0;
};

}  // namespace coppice
