// Reads and bins a job's rows, for one max_bin at a time, so that every team holds them all.
#pragma once

#include <memory>

#include "search/progress.h"
#include "search/resources.h"

namespace coppice {

class TableSupply {
 public:
  // Collective over all ranks. Loads the table of the first group, and settles the outcome's team size.
  // Throws InputError if the rows are wrong, or the job cannot fit.
  TableSupply(const JobContext& context, std::span<const FitGroup> groups, const ProgressSink& sink, Log& log,
              JobOutcome& outcome);

  BinnedTable& table() { return *table_; }
  const std::vector<std::string>& query_files() const { return query_files_; }  // as in Input, of all inputs

  // Collective over all ranks. The earlier table goes first, and the new one has no search chosen. Throws
  // InputError if the rows are not those that were first read.
  void load(int max_bin);

 private:
  Reading reading_with(Log& log) const;
  void load(BinOptions options, Log& log);

  JobContext context_;
  const ProgressSink& sink_;
  JobOutcome& outcome_;
  std::optional<JobInputs> inputs_;
  std::vector<std::string> query_files_;
  std::unique_ptr<BinnedTable> table_;
  std::string fingerprint_;  // of the first table
};

}  // namespace coppice
