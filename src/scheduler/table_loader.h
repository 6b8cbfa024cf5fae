// Reads and bins a job's rows, for one max_bin at a time, so that every team holds them all.
#pragma once

#include <memory>

#include "fit/resources.h"
#include "scheduler/observer.h"

namespace coppice {

// Tells the observer for as long as it lives.
class ReadingNotice {
 public:
  explicit ReadingNotice(Observer& observer) : observer_(observer) { observer.on_reading(true); }
  ReadingNotice(const ReadingNotice&) = delete;
  ReadingNotice& operator=(const ReadingNotice&) = delete;
  ~ReadingNotice() { observer_.on_reading(false); }

 private:
  Observer& observer_;
};

class TableLoader {
 public:
  // Collective over all ranks. Loads the table of the first group, and settles the size of the teams. Throws
  // InputError if the rows are wrong or the job cannot fit, and Stopped.
  TableLoader(const JobContext& context, const TableSource& source, std::span<const FitGroup> groups,
              Observer& observer, Log& log);

  BinnedTable& table() { return *table_; }
  const LoadReport& report() const { return report_; }

  // Collective over all ranks. The earlier table goes first, and the new one has no search chosen. Throws
  // InputError if the rows are not those that were first read.
  void load(int max_bin);

 private:
  Reading reading_with(Log& log) const;
  void load(const BinOptions& options, Log& log);

  JobContext context_;
  Observer& observer_;
  LoadReport report_;
  std::optional<JobInputs> inputs_;
  std::unique_ptr<BinnedTable> table_;
  std::string fingerprint_;  // of the first table
};

}  // namespace coppice
