#include "dataset/roles.h"

#include <xxhash.h>

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "table/offsets.h"

namespace coppice {
namespace {

std::string value_text(const Cells& cells, size_t row) {
  return cells.is_missing(row) ? "missing" : cells.spell(row);
}

void require_numbers(const ColumnCells& column, std::string_view role, std::string_view wanted) {
  if (column.cells.kind != CellKind::text) return;
  throw InputError("the {} {} is text in {}; use {}", role, in_quotes(column.name), column.locate(0), wanted);
}

// A whole number is its own key, whether a file has it as an integer, a real or text.
int64_t group_key(const std::string& text) {
  int64_t number = 0;
  const bool is_number = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  if (is_number && std::to_string(number) == text) return number;
  return static_cast<int64_t>(XXH3_64bits(text.data(), text.size()));
}

int64_t group_key(const Cells& cells, size_t row) {
  if (cells.kind == CellKind::text) return group_key(cells.texts[row]);
  if (cells.holds_reals()) {
    const double value = cells.reals[row];
    if (value == std::trunc(value) && std::abs(value) < 0x1p63) return static_cast<int64_t>(value);
  } else if (cells.kind != CellKind::uint64 || cells.integers[row] >= 0) {
    return cells.integers[row];
  }
  return group_key(class_spelling(cells, row, false));
}

}  // namespace

std::vector<float> read_weights(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  require_numbers(column, "weight", "numbers");
  std::vector<float> weights(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    const float weight = static_cast<float>(column.cells.number(row)) + 0.0F;
    if (std::isfinite(weight) && weight >= 0) {
      weights[row] = weight;
    } else if (used[row] != 0) {
      throw InputError("the weight {} is {} in {}; weights must be finite in float32, and not negative",
                       in_quotes(column.name), value_text(column.cells, row), column.locate(row));
    }
  }
  return weights;
}

std::vector<int64_t> read_groups(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  std::vector<int64_t> groups(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    if (!column.cells.is_missing(row)) {
      groups[row] = group_key(column.cells, row);
    } else if (used[row] != 0) {
      throw InputError("the group {} is missing in {}; give every labelled row one", in_quotes(column.name),
                       column.locate(row));
    }
  }
  return groups;
}

std::vector<double> read_times(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  require_numbers(column, "time", "numbers or dates, and give the format of a date in data.csv.types");
  std::vector<double> times(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    const bool is_missing = means_missing(column.cells, row, missing);
    if (!is_missing && std::isfinite(column.cells.number(row))) {
      times[row] = column.cells.number(row) + 0.0;
    } else if (used[row] != 0) {
      throw InputError("the time {} is {} in {}; give every labelled row a finite one",
                       in_quotes(column.name), is_missing ? "missing" : "infinite", column.locate(row));
    }
  }
  return times;
}

std::vector<float> read_offsets(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  return offsets_in(column.table, column.rows, column.cells, {std::string(column.name), false}, missing,
                    used);
}

std::vector<float> read_exposures(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  return offsets_in(column.table, column.rows, column.cells, {std::string(column.name), true}, missing, used);
}

std::vector<float> read_events(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  require_numbers(column, "event", "1 for an observed time, and 0 for a lower bound");
  std::vector<float> events(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    const double event = column.cells.number(row);
    events[row] = event == 1 ? 1 : 0;
    if (event == 0 || event == 1 || used[row] == 0) continue;
    throw InputError("the event {} is {} in {}; use 1 for an observed time, and 0 for a lower bound",
                     in_quotes(column.name), value_text(column.cells, row), column.locate(row));
  }
  return events;
}

std::vector<int32_t> read_fold_numbers(const RoleCells& cells) {
  const auto& [column, used, missing] = cells;
  require_numbers(column, "fold number", "whole numbers");
  std::vector<int32_t> numbers(used.size(), -1);
  for (size_t row = 0; row < used.size(); ++row) {
    const double number = column.cells.number(row);
    if (number >= -1 && number < 0x1p31 && number == std::trunc(number)) {
      numbers[row] = static_cast<int32_t>(number);
    } else if (used[row] != 0) {
      throw InputError(
          "the fold number {} is {} in {}; use whole numbers from 0 up to 2^31, or -1 for a row that always "
          "trains",
          in_quotes(column.name), value_text(column.cells, row), column.locate(row));
    }
  }
  return numbers;
}

}  // namespace coppice
