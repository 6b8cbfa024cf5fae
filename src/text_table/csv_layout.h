// Where the table of a delimited file starts, and what its columns are called.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/job.h"
#include "text_table/line_reader.h"

namespace coppice {

struct CsvHeader {
  std::vector<std::string> names;      // none if the file holds nothing
  std::vector<std::uint8_t> nameless;  // by column: the header leaves it blank, so its name is made up

  bool operator==(const CsvHeader&) const = default;
};

struct CsvLayout {
  char separator = ',';
  TextPlace first_row;
  std::int64_t title_lines = 0;  // that were passed over unasked
  bool has_header = false;
  std::shared_ptr<const CsvHeader> header;  // files with the same one share it

  int width() const { return static_cast<int>(header->names.size()); }
};

// `known_names` are columns that the job speaks of. Throws InputError.
CsvLayout detect_layout(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names);

}  // namespace coppice
