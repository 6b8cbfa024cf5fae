// The layout of a delimited file that comes after the training files. What the file shows wins, what training
// had breaks ties, and a file in which a row or a column could be taken for another is refused.
#pragma once

#include "io/csv/csv_layout.h"

namespace coppice {

// Throws LineFault.
CsvLayout recall_layout(const TextFile& file, const TextSettings& settings, const ColumnHints& hints,
                        std::span<const std::string> known_names);

}  // namespace coppice
