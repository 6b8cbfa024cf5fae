#include "io/memory/memory_column.h"

#include <memory>

namespace coppice {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

MemoryColumn changed(MemoryColumn column, CellKind kind, std::function<Cells(Cells, RowRange)> change) {
  column.kind = kind;
  column.plain.reset();
  column.read = [read = std::move(column.read), change = std::move(change)](RowRange rows) {
    return change(read(rows), rows);
  };
  return column;
}

}  // namespace

StoredNumbers slice_of(const StoredNumbers& values, RowRange rows) {
  return {values.type, values.first + rows.begin * values.stride, values.stride,
          static_cast<size_t>(rows.size())};
}

MemoryColumn number_column(std::string name, StoredNumbers values) {
  return {std::move(name), static_cast<int64_t>(values.count), cell_kind_of(values.type),
          [values](RowRange rows) { return to_cells(slice_of(values, rows)); }, values};
}

MemoryColumn text_column(std::string name, StoredNumbers codes, std::vector<std::string> words) {
  return looked_up(number_column(std::move(name), codes),
                   {.kind = CellKind::text, .texts = std::move(words)});
}

MemoryColumn with_nulls(MemoryColumn column, std::function<bool(int64_t)> is_null) {
  const CellKind kind = column.kind;
  return changed(std::move(column), kind, [is_null = std::move(is_null)](Cells cells, RowRange rows) {
    cells.absent.resize(cells.integers.size());
    for (int64_t row = 0; row < rows.size(); ++row) {
      if (!is_null(rows.begin + row)) continue;
      if (cells.kind == CellKind::text) {
        cells.texts[row].clear();
      } else if (cells.holds_reals()) {
        cells.reals[row] = no_value;
      } else {
        cells.absent[row] = 1;
      }
    }
    return cells;
  });
}

MemoryColumn as_booleans(MemoryColumn zeros_and_ones) {
  const std::optional<StoredNumbers> plain = zeros_and_ones.plain;
  MemoryColumn column = changed(std::move(zeros_and_ones), CellKind::boolean, [](Cells cells, RowRange) {
    cells.kind = CellKind::boolean;
    return cells;
  });
  column.plain = plain;
  return column;
}

MemoryColumn as_times(MemoryColumn ticks, Measure measure) {
  ticks.measure = measure;
  return changed(std::move(ticks), CellKind::float64, [measure](const Cells& cells, RowRange) {
    Cells days = Cells::missing(CellKind::float64, cells.size());
    for (size_t row = 0; row < cells.size(); ++row) {
      if (!cells.is_missing(row)) days.reals[row] = days_of(cells.integers[row], measure.unit);
    }
    return days;
  });
}

MemoryColumn looked_up(MemoryColumn codes, Cells values) {
  const auto shared = std::make_shared<const Cells>(std::move(values));
  return changed(std::move(codes), shared->kind, [shared](const Cells& positions, RowRange) {
    const Cells& from = *shared;
    Cells cells = Cells::missing(from.kind, positions.size());
    for (size_t row = 0; row < positions.size(); ++row) {
      const double code = positions.number(row);
      if (!(code >= 0 && code < static_cast<double>(from.size()))) continue;
      const auto at = static_cast<size_t>(code);
      if (from.kind == CellKind::text) {
        cells.texts[row] = from.texts[at];
      } else if (from.holds_reals()) {
        cells.reals[row] = from.reals[at];
      } else {
        cells.integers[row] = from.integers[at];
        cells.absent[row] = from.is_missing(at) ? 1 : 0;
      }
    }
    return cells;
  });
}

}  // namespace coppice
