// The layout of a delimited file, from what data.csv states and what its first rows show.
#pragma once

#include "io/csv/csv_head.h"

namespace coppice {

// `known_names` are columns that the job speaks of. With `respells`, a header may spell them in other ways.
// Throws LineFault.
CsvLayout detect_layout(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names,
                        bool respells);

// The sample that `csv` leads to. Throws LineFault, or InputError if the table is too wide.
CsvHead read_head(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names);

}  // namespace coppice
