// The rule that no command's output takes the place of a file that matters.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/file_stamp.h"
#include "comm/comm.h"
#include "config/job.h"

namespace coppice {

class OutputFolder;
struct GivenModels;

// What a command reads, as this rank sees it. Only one rank need list a file.
struct CommandInputs {
  std::vector<std::filesystem::path> files;
  DataSpec data;                        // with its test and validation files, and those that its query names
  const GivenModels* models = nullptr;  // with the data of the job that trained them
};

// Files on rank 0 that a command is going to replace or remove. Its functions are collective, and throw
// InputError on all ranks if one of the files is among the inputs of any rank, under any name.
class DoomedFiles {
 public:
  // The one file at --output. It also refuses a model, a job's results, and what is no plain file or cannot
  // be written. A link stays a link.
  static DoomedFiles of_output(Comm& comm, const std::string& given, const CommandInputs& inputs);

  // The earlier results in a job's folder, which is null on all but rank 0.
  static DoomedFiles of_results(Comm& comm, const OutputFolder* folder, const CommandInputs& inputs);

  // For the files that an SQL step turns out to have read.
  void spare(std::span<const std::string> query_files) const;

  const std::filesystem::path& output() const { return output_; }  // on rank 0

 private:
  struct Input;

  DoomedFiles(Comm& comm, std::string subject, std::span<const std::filesystem::path> files);
  void spare(const CommandInputs& inputs) const;
  void spare(std::span<const Input> inputs) const;

  Comm& comm_;
  std::string subject_;            // of a refusal
  std::vector<FileStamp> stamps_;  // of the files that are there, ascending
  bool has_hdf5_ = false;
  std::filesystem::path output_;
};

}  // namespace coppice
