// A job's open tables, and the part that each of their exact columns plays.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataset/dataset.h"
#include "table/table.h"

namespace coppice {

// The columns that a table is asked for as Cells, and each role's position among them. Those that every input
// has come first, and the first label is column 0.
struct Roles {
  std::vector<std::string> names;  // each once for its roles, and once more if it is kept
  std::vector<CellUse> uses;       // beside them
  std::vector<size_t> labels;
  std::optional<size_t> for_each;
  std::vector<size_t> kept;
  std::array<std::optional<size_t>, role_count> by_role;
};

inline constexpr std::string_view unlabelled_test_advice =
    "data.test is for rows to be scored, so take it out of the job, and apply the model to them with coppice "
    "predict";

struct JobTable {
  InputRole role;
  Table table;
  Roles roles;
  double kept_text_bytes = 0;  // of a row, by a sample

  std::string_view key() const { return key_of(role); }
};

// Train, then validation and test as far as the job has them. All have rows, and the same features.
using JobTables = std::vector<JobTable>;

// The most value bins that a feature may have. One code is left for missing values.
int value_bins_for(int max_bin);

// Collective. Throws InputError on all ranks.
JobTables open_job_tables(const Reading& reading, const JobInputs& inputs, const Job& job, int max_bin);

}  // namespace coppice
