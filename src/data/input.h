// The files behind data.train, data.validation or data.test, wherever they lie, after the SQL step.
#pragma once

#include <map>

#include "source/file_table.h"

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
};

// Collective. Ranks list what they see and agree on the union. `first_file_only` is for estimates, and
// applies only where there is an SQL step. Throws InputError on all ranks.
Input find_input(const Reading& reading, InputRole role, bool first_file_only = false);

// Collective. The same for data.train, as the new rows of a model.
Input find_new_rows(const Reading& reading, const InputRecord& trained_on);

}  // namespace coppice
