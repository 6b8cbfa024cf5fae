// The folders of quarterly loan files.
#include <libdeflate.h>

#include <algorithm>
#include <charconv>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "generate/draws.h"
#include "generate/loans.h"
#include "generate/outputs.h"

namespace coppice {
namespace {

constexpr int64_t default_part_rows = 5'000'000;
constexpr int64_t lane_rows = 1 << 16;
// No loan reaches over a multiple of this in its part, so any stretch of rows can find its loans.
constexpr int64_t book_rows = 1 << 12;

RowRange quarters_of(const std::string& years) {
  const size_t dots = years.find("..");
  const auto year_in = [&](std::string_view text) {
    int year = 0;
    if (std::from_chars(text.begin(), text.end(), year).ptr != text.end() || year < 1970 || year > 2999)
      return -1;
    return year;
  };
  const int first = year_in(years.substr(0, dots));
  const int last = dots == std::string::npos ? first : year_in(years.substr(dots + 2));
  if (first < 0 || last < first) {
    throw InputError("--years {} must be a year from 1970 on, or two such as 2000..2016", in_quotes(years));
  }
  return {4 * first, 4 * (last + 1)};
}

// Rows are those of performance files, and count through all quarters.
struct LoanFile {
  std::string name;
  int quarter = 0;
  RowRange rows;
  bool is_acquisition = false;
};

void add_files(int quarter, RowRange rows, int64_t part_rows, std::vector<LoanFile>& files) {
  if (rows.size() == 0) return;
  const std::string stem = fmt::format("{}Q{}.txt", quarter / 4, quarter % 4 + 1);
  const std::vector<RowRange> parts = cut_rows(rows, part_rows);
  for (size_t part = 0; part < parts.size(); ++part) {
    files.push_back({"perf/Performance_" + stem + (parts.size() > 1 ? fmt::format("_{}", part) : ""), quarter,
                     parts[part]});
  }
  files.push_back({"acq/Acquisition_" + stem, quarter, rows, true});
}

// The lines of the loans whose first report is among `rows`.
std::string lines_of(const LoanFile& file, RowRange rows, int64_t part_rows, uint64_t seed) {
  constexpr int64_t first_id = 100'000'000'000;
  constexpr int64_t ids_per_row = 7;
  std::string text;
  for (int64_t row = rows.begin; row < rows.end;) {
    const int64_t part_begin = row - (row - file.rows.begin) % part_rows;
    row -= (row - part_begin) % book_rows;
    const int64_t book_end = std::min({row + book_rows, part_begin + part_rows, file.rows.end});
    while (row < std::min(book_end, rows.end)) {
      const uint64_t key = generated_key(seed, row);
      const Loan loan{key, first_id + row * ids_per_row + static_cast<int64_t>(key % ids_per_row),
                      file.quarter, static_cast<int>(std::min<int64_t>(drawn_reports(key), book_end - row))};
      if (row >= rows.begin) (file.is_acquisition ? add_acquisition_line : add_performance_lines)(loan, text);
      row += loan.reports;
    }
  }
  return text;
}

// A gzip file may have many members, one after another.
std::string gzip_member(const std::string& text) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), text.size()), '\0');
  packed.resize(
      libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), packed.data(), packed.size()));
  return packed;
}

}  // namespace

std::string generate_mortgages(const Rounds& rounds, const Generation& generation) {
  refuse_flag(generation.features.has_value(), "--features", "mortgage");
  const bool is_compressed = chosen_format(generation, {"gz", "txt"}) == "gz";
  const RowRange quarters = quarters_of(generation.years.value_or("2000..2016"));
  const int64_t part_rows = generation.part_rows.value_or(default_part_rows);

  // A rank makes whole quarters, and the names too, so that a node-local disk has all that its queries read.
  std::vector<LoanFile> files;
  const RowRange own = own_share(rounds.comm, quarters.size());
  const auto first_row = [&](int64_t index) { return divide_up(generation.rows * index, quarters.size()); };
  for (int64_t index = own.begin; index < own.end; ++index) {
    add_files(static_cast<int>(quarters.begin + index), {first_row(index), first_row(index + 1)}, part_rows,
              files);
  }
  std::vector<RowRange> tasks(files.size());
  std::ranges::transform(files, tasks.begin(), &LoanFile::rows);

  NewFolder folder(rounds.comm, generation.output);
  agree_on_writing(rounds.comm, [&] { write_atomically(folder.draft_of("names.csv"), seller_names_text()); });
  std::vector<std::optional<AtomicFile>> by_lane(rounds.threads);
  rounds.run(tasks, lane_rows, [&](const LaneRows& some) {
    const LoanFile& file = files[some.task];
    std::optional<AtomicFile>& output = by_lane[some.lane];
    if (!output) output.emplace(folder.draft_of(file.name + (is_compressed ? ".gz" : "")));
    const std::string text = lines_of(file, some.rows, part_rows, generation.seed);
    if (!text.empty()) output->write(is_compressed ? gzip_member(text) : text);
    if (some.rows.end < file.rows.end) return;
    output->commit();
    output.reset();
  });
  folder.publish();
  return count_text(rounds.comm.sum(std::ssize(files)) + 1, "file");
}

}  // namespace coppice
