#include "output/files/predictions.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "fit/resources.h"
#include "fit/row_cut.h"
#include "predict/prediction_columns.h"
#include "predict/row_order.h"

namespace coppice {
namespace {

std::vector<OutputColumn> file_columns(const PredictionColumns& predicted,
                                       std::span<const std::string> kept_names, bool with_folds) {
  std::vector<OutputColumn> columns = {{"row", CellKind::int64}};
  if (with_folds) columns.push_back({"fold", CellKind::int64});
  columns.push_back({"label", predicted.label_cells({}).kind});
  std::ranges::copy(predicted.columns(), std::back_inserter(columns));
  for (const std::string& name : kept_names) columns.push_back({name});
  return columns;
}

// Collective. A rank without rows need not know them.
void set_kept_kinds(Comm& comm, const PredictedRows& rows, std::span<OutputColumn> kept) {
  std::vector<int64_t> kinds(kept.size());
  if (!rows.global_rows.empty()) {
    for (size_t c = 0; c < kept.size(); ++c) kinds[c] = static_cast<int64_t>(rows.kept[c].kind);
  }
  comm.max(kinds);
  for (size_t c = 0; c < kept.size(); ++c) kept[c].kind = static_cast<CellKind>(kinds[c]);
  for (size_t c = 0; c < rows.kept_measures.size(); ++c) kept[c].measure = rows.kept_measures[c];
}

std::vector<Cells> cells_of_rows(const PredictionColumns& predicted, const PredictedRows& rows, int64_t begin,
                                 int64_t end, bool with_folds) {
  const auto integers = [&](const auto& all) {
    return Cells{.kind = CellKind::int64, .integers = {all.begin() + begin, all.begin() + end}};
  };
  std::vector<Cells> columns;
  columns.push_back(integers(rows.global_rows));
  if (with_folds) columns.push_back(integers(rows.folds));
  columns.push_back(predicted.label_cells(std::span(rows.labels).subspan(begin, end - begin)));
  PredictionCells cells(predicted, end - begin);
  for (int64_t row = begin; row < end; ++row) {
    cells.set(row - begin, rows.links.at(with_folds ? rows.folds[row] : 0), &rows.margins[row],
              std::ssize(rows.global_rows));
  }
  cells.move_to_end_of(columns);
  for (const Cells& kept : rows.kept)
    columns.push_back(picked(kept, std::span(rows.local_rows).subspan(begin, end - begin)));
  return columns;
}

// Collective. What a row's kept text takes, on average, on the rank where that is most.
int64_t kept_text_bytes(Comm& comm, const PredictedRows& rows) {
  int64_t bytes = 0;
  for (const Cells& kept : rows.kept) {
    if (kept.kind != CellKind::text) continue;
    for (const int32_t row : rows.local_rows) bytes += std::ssize(kept.texts[row]);
  }
  return comm.max(bytes / std::max<int64_t>(std::ssize(rows.local_rows), 1));
}

}  // namespace

void check_predictions(TableFormat format, const Schema& schema, std::span<const std::string> kept_names,
                       bool with_folds) {
  check_can_write(format);
  const PredictionColumns predicted(schema.classes, format, "", schema.quantiles);
  if (const auto name = repeated_name(file_columns(predicted, kept_names, with_folds))) {
    throw InputError(
        "data.keep would give the predictions two columns called {}; leave it out, or rename it in the data",
        in_quotes(*name));
  }
}

void write_predictions(Comm& comm, int threads, const std::filesystem::path& path, TableFormat format,
                       const Schema& schema, std::span<const std::string> kept_names,
                       const PredictedRows& rows, bool with_folds) {
  const PredictionColumns predicted(schema.classes, format, "", schema.quantiles);
  std::vector<OutputColumn> columns = file_columns(predicted, kept_names, with_folds);
  if (!kept_names.empty()) set_kept_kinds(comm, rows, std::span(columns).last(kept_names.size()));
  constexpr int64_t group_bytes = late_program_bytes / 4;
  const auto writer = comm.is_root() ? open_table_writer(path, format, columns, group_bytes) : nullptr;

  constexpr int64_t bytes_on_root = late_program_bytes / 4;
  constexpr int64_t cell_bytes = 16;
  const int64_t row_bytes =
      cell_bytes * std::ssize(columns) + (kept_names.empty() ? 0 : kept_text_bytes(comm, rows));
  const int64_t piece_bytes = std::min<int64_t>(1 << 20, bytes_on_root / comm.size());
  write_in_row_order(
      comm, threads, rows.global_rows, divide_up(piece_bytes, row_bytes),
      [&](int64_t begin, int64_t end) {
        return RowBatch(format, cells_of_rows(predicted, rows, begin, end, with_folds));
      },
      [&](const RowBatch& batch) { writer->write_batch(batch); });
  if (writer) writer->finish();
}

}  // namespace coppice
