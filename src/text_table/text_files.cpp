#include "text_table/text_files.h"

#include "text_table/libsvm_rows.h"
#include "text_table/line_fault.h"

namespace coppice {

FileFormat text_format_of(const std::string& path, const std::string& name, const CsvSpec& csv) {
  const TextFile file = inspect_text_file(path, name, csv.encoding);
  if (csv.separator || !csv.columns.empty()) return FileFormat::csv;
  return naming_file(name, [&] { return looks_like_libsvm(file) ? FileFormat::libsvm : FileFormat::csv; });
}

}  // namespace coppice
