// A few thousand rows that stand for a table before it is read.
#pragma once

#include "dataset/job_tables.h"

namespace coppice {

// This rank's part of a few stretches that are spread over the table. Each starts where reading is cheap.
std::vector<RowRange> sample_rows(const Table& table, int rank);

// Collective. What the text of a row's kept columns takes beyond their strings, on average.
double sample_kept_text(const Reading& reading, const JobTable& input);

}  // namespace coppice
