// One file's columns, made to mean what the table's do.
#pragma once

#include <memory>
#include <vector>

#include "io/source/file_table.h"

namespace coppice {

// What is done to a column's cells once they are read.
struct Conversion {
  enum class Change : uint8_t {
    none,
    trim,        // text loses the blanks round it
    parse,       // text becomes days of the measure's quantity
    spell,       // verbatim times become ISO text
    keep_ticks,  // verbatim times stay as they are
  };

  size_t column = 0;  // among the request's features, or its exact columns
  Change change = Change::none;
  Measure measure;
  double origin = 0;  // subtracted from a feature before it is rounded to float32
};

// Both lists ascend. The features in one are read exactly, and their values in a tile replaced.
std::unique_ptr<RowSource> open_conformed(const FileTable& table, ColumnRequest request,
                                          std::vector<Conversion> features, std::vector<Conversion> exact);

// The days that a text stands for: NaN if it says that there are none, and nothing if it is not of that
// quantity or can be read in two ways.
std::optional<double> days_in_text(std::string_view text, Quantity quantity);

// A date or a time of day, going by the start of the text alone. Any other text is a `number`.
Quantity iso_quantity(std::string_view text);

// Exact before it is rounded, so it is the same for any type that holds the value.
double distance_from(double origin, const Cells& cells, size_t row, Quantity quantity);

}  // namespace coppice
