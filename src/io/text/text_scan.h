// The one pass over text files that counts their rows and cuts them into pieces. A large file that can seek
// is shared out by byte ranges among all threads of the ranks that hold it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "io/source/file_table.h"
#include "io/text/line_reader.h"

namespace coppice {

struct TextScanSizes {
  std::int64_t least_range_bytes = 1 << 20;
  std::int64_t piece_bytes = 2 << 20;
};

struct TextPiece {
  std::int64_t first_row = 0;
  TextPlace place;
};

struct TextIndex {
  std::int64_t rows = 0;
  std::vector<TextPiece> pieces;  // at least one, if there are rows

  std::vector<std::int64_t> piece_starts() const;
  const TextPiece& piece_of(std::int64_t row) const;
  SourceShape shape() const;
};

struct TextToScan {
  TextFile file;
  TextPlace first_row;
};

// One range of one file. Its lines count from 0, since their true numbers depend on the ranges before.
class RangeScan {
 public:
  virtual ~RangeScan() = default;

  virtual TextPlace place() const = 0;
  // Takes some rows, of those that start before `limit`, and returns how many: none at the end.
  virtual std::int64_t advance(std::int64_t limit) = 0;
  // The range has proved to start where a row does. Calls come from any thread, but one at a time.
  virtual void accept(std::int64_t first_line) = 0;
};

using StartRangeScan = std::function<std::unique_ptr<RangeScan>(std::size_t file, TextPlace start)>;

// Collective. `texts` lies beside `files`. A LineFault of a scan becomes an InputError on all ranks.
std::vector<TextIndex> scan_texts(const Reading& reading, std::span<const FoundFile> files,
                                  std::span<const TextToScan> texts, const StartRangeScan& start_scan,
                                  const TextScanSizes& sizes);

// Collective. Runs `work` for each file on a thread of its inspector, and gives all ranks the results.
std::vector<Bytes> inspect_each(const Reading& reading, std::span<const FoundFile> files,
                                const std::function<Bytes(const FoundFile&)>& work);

// For a file that has fewer rows or other cells than its scan found.
[[noreturn]] void refuse_changed_file(const std::string& name);

}  // namespace coppice
