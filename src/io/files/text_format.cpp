#include "io/files/text_format.h"

#include "io/libsvm/libsvm_rows.h"
#include "io/source/characters.h"
#include "io/text/line_fault.h"
#include "io/text/text_form.h"

namespace coppice {
namespace {

constexpr int64_t most_bytes = 1 << 20;

// Its signature may come after pages of comments.
bool is_arff(const TextFile& file) {
  constexpr std::string_view signature = "@relation ";
  for (LineReader lines(file, {}); lines.place().offset < most_bytes;) {
    const auto line = lines.next();
    if (!line) break;
    const std::string_view text = without_blanks(*line);
    if (text.empty() || text.starts_with('%')) continue;
    return equals_in_any_case(text.substr(0, signature.size()), signature);
  }
  return false;
}

}  // namespace

FileFormat text_format_of(const Reading& reading, const FoundFile& found) {
  const TextSettings settings(reading);
  const TextFile file = inspect_text_file(found, settings, most_bytes);
  return naming_file(file.name, [&] {
    if (!settings.told.skip_rows && !settings.remembered.skip_rows && is_arff(file)) {
      throw InputError("{} is an ARFF file; load it with scipy.io.arff and save it as CSV or Parquet",
                       file.name);
    }
    for (const CsvSpec* csv : {&settings.told, &settings.remembered}) {
      if (csv->separator || !csv->columns.empty()) return FileFormat::csv;
    }
    return looks_like_libsvm(file, most_bytes) ? FileFormat::libsvm : FileFormat::csv;
  });
}

}  // namespace coppice
