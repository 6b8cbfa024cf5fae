// Checks that an input's files fit together, and tells every rank what each holds.
#pragma once

#include "data/table.h"

namespace coppice {

// An input and its files' tables, which are null where this rank lacks the file.
struct DescribedInput {
  const Input& input;
  FileTables tables;
};

// What training found in a feature.
enum class Expected : uint8_t { anything, numbers, text, text_like_numbers };

struct PartsRequest {
  ColumnRequest columns;           // as_words has every feature; text is read as words whatever it says
  std::vector<Expected> expected;  // by feature
  int64_t numbered_columns = 0;    // as in Schema
  std::function<void(const Catalog&)> check = [](const Catalog&) {};  // of each file with rows
};

struct TableParts {
  std::vector<TableFile> files;
  std::vector<CellKind> kinds;          // by exact column
  std::vector<uint8_t> are_text;        // by feature
  std::vector<uint8_t> holds_integers;  // by feature
};

bool has_rows(const Catalog& catalog);

// Collective. Each file is opened by one rank. Throws InputError on all ranks.
TableParts inspect_parts(Comm& comm, const DescribedInput& described, const PartsRequest& request, Log& log);

}  // namespace coppice
