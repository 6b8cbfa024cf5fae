// Whether a point or a comma parts the decimals of a column.
#pragma once

#include <map>
#include <set>

#include "io/csv/cell_faults.h"
#include "io/csv/column_types.h"

namespace coppice {

struct DecimalMark {
  char separator = ',';  // of the files that it holds for
  char decimal = '.';
  bool has_reals = false;
  bool matters = false;  // some cell has a mark
  std::string fault;
};

class DecimalMarks {
 public:
  DecimalMarks(const CsvEvidence& evidence, const TextSettings& settings, const ColumnHints& hints,
               CellFaults faults);

  DecimalMark of(const CsvColumnKey& key, const ColumnEvidence& seen) const;

 private:
  std::optional<char> tie_break(char separator, const ColumnEvidence& seen) const;
  std::optional<char> as_in_training(char mark, char separator, const ColumnEvidence& seen) const;

  const TextSettings& settings_;
  CellFaults faults_;
  std::map<char, std::set<char>> needed_;  // by separator: the marks that columns of numbers need
};

}  // namespace coppice
