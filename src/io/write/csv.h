// The cells of CSV files.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "io/source/cells.h"

namespace coppice {

// Quoted where it must be. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string text_cell(std::string_view text);

// As pandas writes it: the shortest digits that read back the same, 1.0 for one, and nothing for NaN.
void append_number(std::string& line, double value);
void append_number(std::string& line, float value);

// One row, with its line break.
void append_line(std::string& text, std::span<const Cells> columns, std::size_t row);

}  // namespace coppice
