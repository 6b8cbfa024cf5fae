// Where the table of a delimited file starts, and what its columns are called.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/text/line_reader.h"
#include "io/text/text_settings.h"

namespace coppice {

struct CsvHeader {
  std::vector<std::string> names;      // none if the file holds nothing
  std::vector<std::uint8_t> nameless;  // by column: the header leaves it blank, so its name is made up
  std::vector<std::string> renamed;    // see TextRecord::renamed_header

  bool operator==(const CsvHeader&) const = default;

  void serialize(auto& archive) { archive(names, nameless, renamed); }
};

struct CsvLayout {
  char separator = ',';
  TextPlace first_row;
  std::int64_t title_lines = 0;  // that were passed over unasked
  bool has_header = false;
  bool blank_lines_are_rows = false;        // as in a table of one column
  std::shared_ptr<const CsvHeader> header;  // files with the same one share it

  int width() const { return static_cast<int>(header->names.size()); }

  void serialize(auto& archive) {
    archive(separator, first_row, title_lines, has_header, blank_lines_are_rows);
  }
};

// Throws InputError.
CsvLayout find_layout(const TextFile& file, const TextSettings& settings, const ColumnHints& hints);

}  // namespace coppice
