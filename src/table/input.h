// The parts behind data.train, data.validation or data.test: files on any disks, or tables in memory.
#pragma once

#include <map>
#include <memory>

#include "io/source/file_table.h"

namespace coppice {

enum class InputRole : uint8_t { train, validation, test };

// The column that folders named key=value give.
struct FolderColumn {
  std::string name;
  CellKind kind = CellKind::text;  // int64 or float64 if all its values are numbers
  // The job's own path spells the folder out, as in runs/seed=3/train.csv, and it does not tell the files
  // apart. Then the column is there only for those who name it.
  bool is_incidental = false;
  bool is_plain = true;  // its numbers spell its values exactly, as they do not 007 or a date
};

// A file's identity is the same under any name: a hash of its stamp, and its group.
using NamesByIdentity = std::map<std::pair<int64_t, std::string>, std::string>;

struct Input {
  std::string key;  // such as data.train, for messages
  std::vector<FoundFile> files;
  std::vector<FolderColumn> folder_columns;
  NamesByIdentity names;
  std::vector<std::string> query_files;  // the paths that the SQL step opened on this rank
  std::shared_ptr<void> scratch;         // keeps the SQL step's results
  double sql_seconds = 0;
  std::optional<TextRecord> text;  // after an SQL step: what the files before it settled
  // With `first_file_only`: the bytes of all files over those of the ones that are here.
  double scale = 1;

  std::function<FileTables(const Reading&, const Input&, const ColumnHints&)> describe;  // as DescribeFiles
};

// Finds the input that a job names. It is collective, and throws InputError on all ranks.
using TableSource = std::function<Input(const Reading& reading, InputRole role)>;

std::string_view key_of(InputRole role);  // such as data.train
const std::vector<std::string>& entries_of(const DataSpec& data, InputRole role);

// Throws InputError if they have some files in common, as when the training folder holds the test file too.
// Naming all the same files twice is no slip.
void refuse_shared_files(const NamesByIdentity& train, const NamesByIdentity& held_out, std::string_view key);

}  // namespace coppice
