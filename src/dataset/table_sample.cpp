#include "dataset/table_sample.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "dataset/routes.h"
#include "io/source/memory_limit.h"
#include "table/table_pass.h"

namespace coppice {

std::vector<RowRange> sample_rows(const Table& table, int rank) {
  constexpr int64_t stretch_count = 4;  // each may have to decode a page or chunk of every column
  const int64_t stretch_rows = std::clamp<int64_t>((1 << 20) / std::ssize(table.feature_names()), 64, 2048);
  std::vector<RowRange> stretches;
  for (const RowRange run : rows_read_by(table.read_runs(), rank)) {
    for (int64_t stretch = 0; stretch < stretch_count; ++stretch) {
      const int64_t row = (table.rows() - 1) * stretch / (stretch_count - 1);
      if (row < run.begin || row >= run.end) continue;
      const int64_t start = table.blocks({run.begin, row + 1}).back().begin;
      if (stretches.empty() || stretches.back().end < start) stretches.push_back({start, start});
      stretches.back().end = std::min(stretches.back().end + stretch_rows, run.end);
    }
  }
  return stretches;
}

double sample_kept_text(const Reading& reading, const JobTable& input) {
  const Table& table = input.table;
  std::vector<size_t> columns = input.roles.kept;
  std::erase_if(columns, [&](size_t column) { return table.kind(column) != CellKind::text; });
  if (columns.empty()) return 0;

  std::atomic<int64_t> bytes = 0;
  std::atomic<int64_t> rows = 0;
  TablePass pass{.rows = sample_rows(table, reading.comm.rank()), .step_rows = 64};
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int /*lane*/) {
    rows += step.size();
    for (const size_t column : columns) {
      const Cells cells = table.read_cells(column, step, buffers);
      for (const std::string& text : cells.texts) bytes += heap_bytes(text);
    }
  };
  run_pass(reading, table, pass);
  std::array<int64_t, 2> sums = {bytes, rows};
  reading.comm.sum(sums);
  return static_cast<double>(sums[0]) / static_cast<double>(sums[1]);
}

}  // namespace coppice
