#include "io/text/text_scan.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "comm/bytes.h"
#include "io/text/line_fault.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

constexpr int64_t ranges_per_thread = 4;
constexpr int most_guesses = 16;

// The rows that start in [from, to). Where the first of them starts is a guess, because a line end may lie
// within quotes. The guess is right if the range before ended there, and else the range is scanned again.
struct Range {
  size_t file = 0;
  int rank = 0;
  int64_t from = 0;
  int64_t to = end_of_text;
  bool is_first = true;
  bool is_due = true;
  std::optional<int64_t> known_begin;

  // What the scan found.
  int64_t begin = 0;
  TextPlace end;
  TextIndex index;
  std::optional<LineFault> fault;
  std::unique_ptr<RangeScan> scan;  // on `rank`, until it is accepted

  void write_findings(ByteWriter& writer) const {
    writer.put(begin, end, index.rows, index.pieces, fault ? fault->line : int64_t{-1},
               std::string(fault ? fault->what() : ""));
  }

  void read_findings(ByteReader& reader) {
    reader(begin, end, index.rows, index.pieces);
    const auto line = reader.get<int64_t>();
    const std::string cause = reader.get<std::string>();
    fault = line < 0 ? std::nullopt : std::optional(LineFault(line, cause));
  }
};

class Scanner {
 public:
  Scanner(const Reading& reading, std::span<const FoundFile> files, std::span<const TextToScan> texts,
          const StartRangeScan& start_scan, const TextScanSizes& sizes)
      : reading_(reading), files_(files), texts_(texts), start_scan_(start_scan), sizes_(sizes) {}

  std::vector<TextIndex> run() {
    plan_ranges();
    do {
      scan_due_ranges();
    } while (find_wrong_guesses());
    return joined();
  }

 private:
  int64_t bytes_of(size_t index) const {
    const std::optional<TextFile::Copy>& copy = texts_[index].file.copy;
    return copy ? copy->bytes : files_[index].bytes;
  }

  void plan_ranges() {
    int64_t total = 0;
    for (size_t index = 0; index < files_.size(); ++index) total += bytes_of(index);
    const int64_t threads = reading_.comm.sum(int64_t{std::max(reading_.threads, 1)});
    const int64_t range_bytes = std::max(sizes_.least_range_bytes, total / (threads * ranges_per_thread));
    for (size_t index = 0; index < files_.size(); ++index) {
      const FoundFile& file = files_[index];
      const int64_t first = texts_[index].first_row.offset;
      const int64_t bytes = texts_[index].file.form.can_seek() && threads > 1 ? bytes_of(index) - first : 0;
      const int64_t count = std::max<int64_t>(1, bytes / range_bytes);
      const int64_t holders = file.holders.empty() ? reading_.comm.size() : std::ssize(file.holders);
      for (int64_t part = 0; part < count; ++part) {
        const auto turn = static_cast<int>(std::ssize(ranges_) % holders);
        Range range{.file = index,
                    .rank = count == 1             ? file.inspector
                            : file.holders.empty() ? turn
                                                   : file.holders[turn]};
        range.from = first + bytes / count * part;
        if (part + 1 < count) range.to = range.from + bytes / count;
        range.is_first = part == 0;
        if (range.is_first) range.known_begin = first;
        ranges_.push_back(std::move(range));
      }
    }
  }

  void scan_due_ranges() {
    std::vector<Range*> mine;
    for (Range& range : ranges_) {
      if (range.is_due && range.rank == reading_.comm.rank()) mine.push_back(&range);
    }
    const auto main_thread = std::this_thread::get_id();
    std::atomic<size_t> done = 0;
    reading_.comm.agree([&] {
      parallel_for(reading_.threads, std::ssize(mine), [&](int64_t index, int) {
        scan(*mine[index]);
        const double fraction = static_cast<double>(++done) / static_cast<double>(mine.size());
        if (std::this_thread::get_id() == main_thread) reading_.progress("scanning text", fraction);
      });
    });

    ByteWriter writer;
    for (const Range* range : mine) range->write_findings(writer);
    const std::vector<Bytes> findings = reading_.comm.all_gather(writer.take());
    std::deque<ByteReader> readers(findings.begin(), findings.end());
    for (Range& range : ranges_) {
      if (range.is_due) range.read_findings(readers[range.rank]);
    }
  }

  void scan(Range& range) {
    if (range.known_begin) {
      scan_from(range, *range.known_begin);
    } else {
      guess_and_scan(range);
    }
    if (!range.is_first || range.to != end_of_text) return;
    // A whole file: there may be thousands, so what they have found is not kept waiting.
    const int64_t first_line = texts_[range.file].first_row.line;
    if (range.fault)
      throw error_in_line(files_[range.file].name, first_line + range.fault->line, range.fault->what());
    const std::lock_guard lock(accepting_);
    range.scan->accept(first_line);
    range.scan.reset();
  }

  // A start within quotes nearly always shows as a fault in the very first lines.
  void guess_and_scan(Range& range) const {
    int64_t begin = range.from - 1;
    for (int guess = 0; guess < most_guesses; ++guess) {
      try {
        begin = line_start_from(texts_[range.file].file, begin + 1);
      } catch (const LineFault&) {
        range.begin = -1;  // so long a line is for the range in which it starts to report
        return;
      }
      scan_from(range, begin);
      if (!range.fault || range.fault->line > 1) return;
    }
  }

  void scan_from(Range& range, int64_t begin) const {
    range.begin = begin;
    range.index = {};
    range.fault.reset();
    range.scan = start_scan_(range.file, {begin, 0});
    std::vector<TextPiece>& pieces = range.index.pieces;
    const bool can_seek = texts_[range.file].file.form.can_seek();
    try {
      while (true) {
        const TextPlace place = range.scan->place();
        const bool starts_piece =
            pieces.empty() || (can_seek && place.offset - pieces.back().place.offset >= sizes_.piece_bytes);
        const int64_t rows = range.scan->advance(range.to);
        if (rows == 0) break;
        if (starts_piece) pieces.push_back({range.index.rows, place});
        range.index.rows += rows;
      }
    } catch (const LineFault& fault) {
      range.fault = fault;
    }
    range.end = range.scan->place();
  }

  // Throws the first fault of a file, once all that comes before it is certain.
  bool find_wrong_guesses() {
    bool any = false;
    bool is_certain = true;
    int64_t line = 0;
    for (size_t index = 0; index < ranges_.size(); ++index) {
      Range& range = ranges_[index];
      range.is_due = false;
      if (range.is_first) {
        is_certain = true;
        line = texts_[range.file].first_row.line;
      } else if (const Range& before = ranges_[index - 1]; before.fault || before.is_due) {
        is_certain = false;
      } else if (before.end.offset != range.begin) {
        range.known_begin = before.end.offset;
        range.is_due = any = true;
        is_certain = false;
      }
      if (is_certain && range.fault) {
        throw error_in_line(files_[range.file].name, line + range.fault->line, range.fault->what());
      }
      line += range.end.line;
    }
    return any;
  }

  std::vector<TextIndex> joined() {
    std::vector<TextIndex> indices(files_.size());
    int64_t line = 0;
    for (Range& range : ranges_) {
      if (range.is_first) line = texts_[range.file].first_row.line;
      TextIndex& index = indices[range.file];
      for (const TextPiece& piece : range.index.pieces) {
        index.pieces.push_back({index.rows + piece.first_row, {piece.place.offset, line + piece.place.line}});
      }
      if (range.scan) range.scan->accept(line);
      index.rows += range.index.rows;
      line += range.end.line;
    }
    return indices;
  }

  const Reading& reading_;
  std::span<const FoundFile> files_;
  std::span<const TextToScan> texts_;
  const StartRangeScan& start_scan_;
  TextScanSizes sizes_;
  std::vector<Range> ranges_;
  std::mutex accepting_;
};

}  // namespace

std::vector<int64_t> TextIndex::piece_starts() const {
  std::vector<int64_t> starts;
  starts.reserve(pieces.size());
  for (const TextPiece& piece : pieces) starts.push_back(piece.first_row);
  return starts;
}

const TextPiece& TextIndex::piece_of(int64_t row) const {
  return *std::prev(std::ranges::upper_bound(pieces, row, {}, &TextPiece::first_row));
}

SourceShape TextIndex::shape() const { return {.rows = rows, .block_rows = std::max<int64_t>(rows, 1)}; }

std::vector<TextIndex> scan_texts(const Reading& reading, std::span<const FoundFile> files,
                                  std::span<const TextToScan> texts, const StartRangeScan& start_scan,
                                  const TextScanSizes& sizes) {
  return Scanner(reading, files, texts, start_scan, sizes).run();
}

std::vector<Bytes> inspect_each(const Reading& reading, std::span<const FoundFile> files,
                                const std::function<Bytes(const FoundFile&)>& work) {
  std::vector<Bytes> results(files.size());
  const auto is_mine = [&](size_t index) { return files[index].inspector == reading.comm.rank(); };
  reading.comm.agree([&] {
    parallel_for(reading.threads, std::ssize(files), [&](int64_t index, int) {
      if (is_mine(index)) results[index] = work(files[index]);
    });
  });

  // Most files say the same as the one before, and a header may be long.
  ByteWriter writer;
  const Bytes* before = nullptr;
  for (size_t index = 0; index < files.size(); ++index) {
    if (!is_mine(index)) continue;
    const bool repeats = before != nullptr && *before == results[index];
    writer.put(repeats);
    if (!repeats) writer.put(results[index]);
    before = &results[index];
  }
  const std::vector<Bytes> all = reading.comm.all_gather(writer.take());
  std::deque<ByteReader> readers(all.begin(), all.end());
  std::vector<size_t> latest(all.size());
  for (size_t index = 0; index < files.size(); ++index) {
    const int rank = files[index].inspector;
    results[index] =
        readers[rank].get<bool>() ? results[latest[rank]] : readers[rank].get<std::vector<std::byte>>();
    latest[rank] = index;
  }
  return results;
}

void refuse_changed_file(const std::string& name) {
  throw InputError("{} changed while it was being read; run the job again once it is complete", name);
}

}  // namespace coppice
