// Reads chosen columns of one delimited file whose layout, pieces and types are settled.
#pragma once

#include <memory>

#include "io/csv/column_types.h"
#include "io/csv/csv_layout.h"
#include "io/csv/row_reader.h"
#include "io/source/missing_words.h"
#include "io/text/text_scan.h"

namespace coppice {

struct CsvFile {
  TextFile text;
  CsvLayout layout;
  TextIndex index;
  std::shared_ptr<const CsvColumnTypes> types;
  std::shared_ptr<const MissingWords> missing;

  RowReader rows_from(TextPlace place) const {
    return {text, place, layout.separator, layout.blank_lines_are_rows};
  }
  const CsvColumnType& type_of(std::size_t column) const {
    return types->at({layout.header->names[column], layout.separator});
  }
};

// `features` and `exact` are the request's columns, as positions in a row.
std::unique_ptr<RowSource> make_csv_source(std::shared_ptr<const CsvFile> file, const ColumnRequest& request,
                                           std::span<const std::size_t> features,
                                           std::span<const std::size_t> exact);

}  // namespace coppice
