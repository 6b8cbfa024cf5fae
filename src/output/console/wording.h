// Numbers and tables as the console shows them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "config/job.h"

namespace coppice {

std::string duration_text(double seconds);  // 0.25 s, 42 s, 3 min 05 s, 2 h 10 min

// With as many decimals as suit `like`, so that a column of them lines up.
std::string score_text(double score, double like);
inline std::string score_text(double score) { return score_text(score, score); }

// Indented, with the first `text_columns` aligned left and the others right. Cells are made printable.
using TextTable = std::vector<std::vector<std::string>>;
std::string table_text(const TextTable& rows, std::size_t text_columns);

// What ends a search of `auto`.
std::string trials_text(const SearchSpec& search);

}  // namespace coppice
