// The lines of a LIBSVM file: label qid:3 index:value index:value # comment
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/text/line_reader.h"

namespace coppice {

struct LibsvmBlock {
  std::vector<double> labels;                        // NaN where a line has none
  std::vector<std::optional<std::int64_t>> queries;  // qid
  // Row r has the entries [row_starts[r], row_starts[r + 1]), by ascending index.
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::size_t bytes = 0;  // of the text

  std::int64_t rows() const { return std::ssize(labels); }
};

// Throws LineFault.
class LibsvmReader {
 public:
  LibsvmReader(const TextFile& file, TextPlace start) : lines_(file, start) {}

  TextPlace place() const { return lines_.place(); }
  // Some of the rows that start before `limit`; none at the end.
  LibsvmBlock next(std::int64_t limit = end_of_text);

 private:
  LineReader lines_;
};

// Judges by the first line with more than a label, within `most_bytes`. Throws LineFault.
bool looks_like_libsvm(const TextFile& file, std::int64_t most_bytes);

}  // namespace coppice
