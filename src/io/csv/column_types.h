// One type for each column of an input's delimited files, from the job and from what their cells show.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "io/csv/column_evidence.h"
#include "io/source/dates.h"
#include "io/source/file_table.h"
#include "io/text/text_settings.h"

namespace coppice {

// A name, and the separator of the files that have it: with another separator often comes another decimal
// mark.
using CsvColumnKey = std::pair<std::string, char>;
using CsvEvidence = std::map<CsvColumnKey, ColumnEvidence>;

struct CsvColumnType {
  CellKind kind = CellKind::float64;
  Quantity quantity = Quantity::number;
  char decimal_mark = '.';
  bool settles_mark = false;
  DateOrder date_order = day_first;
  bool settles_order = false;
  std::string date_format;  // if it was declared
  bool is_blank = false;    // in all rows of all files

  CellKind verbatim_kind = CellKind::text;
  // Words that are missing elsewhere but are values here, and those that are if the column is read verbatim.
  std::vector<std::string> real_words;
  std::vector<std::string> verbatim_words;

  // Whole messages. They matter only if the column is read, and the second only if it is read exactly.
  // Neither does if it is read verbatim.
  std::string fault;
  std::string exact_fault;
};

using CsvColumnTypes = std::map<CsvColumnKey, CsvColumnType>;

// The same evidence gives the same types on every rank.
CsvColumnTypes settle_types(const CsvEvidence& evidence, std::span<const FoundFile> files,
                            const DataSpec& data, const TextSettings& settings, const ColumnHints& hints);

}  // namespace coppice
