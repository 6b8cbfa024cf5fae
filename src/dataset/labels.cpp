#include "dataset/labels.h"

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "io/source/catalog.h"

namespace coppice {
namespace {

constexpr float no_label = std::numeric_limits<float>::quiet_NaN();

}  // namespace

bool means_missing(const Cells& cells, size_t row, std::span<const double> missing) {
  if (cells.is_missing(row)) return true;
  if (missing.empty() || cells.kind == CellKind::text) return false;
  const double value = cells.number(row);
  if (!cells.holds_reals()) return std::ranges::find(missing, value) != missing.end();
  return std::ranges::any_of(
      missing, [&](double number) { return static_cast<float>(number) == static_cast<float>(value); });
}

std::string class_spelling(const Cells& cells, size_t row, bool as_boolean) {
  if (cells.kind == CellKind::text) return as_boolean ? lower_case(cells.texts[row]) : cells.texts[row];
  const double value = cells.number(row);
  if (value == 0) return as_boolean ? "false" : "0";
  if (value == 1) return as_boolean ? "true" : "1";
  if (!cells.holds_reals()) return cells.spell(row);
  if (value == std::trunc(value)) return fmt::format("{:.0f}", value);
  const auto narrow = static_cast<float>(value);
  return narrow == value ? number_text(narrow) : number_text(value);
}

ValueNumbers::Speller class_speller(std::vector<double> missing, bool as_booleans) {
  return [missing = std::move(missing), as_booleans](const Cells& cells, size_t row) {
    return means_missing(cells, row, missing) ? "" : class_spelling(cells, row, as_booleans);
  };
}

void check_labels_finite(const ColumnCells& column, std::span<const double> missing) {
  const Cells& cells = column.cells;
  for (size_t row = 0; row < cells.reals.size(); ++row) {
    if (!std::isinf(static_cast<float>(cells.reals[row])) || means_missing(cells, row, missing)) continue;
    throw InputError(
        "the label {} is infinite, or too large for float32, in {}; use NaN for a row without one",
        in_quotes(column.name), column.locate(row));
  }
}

std::vector<float> targets_of(const ColumnCells& column, std::span<const double> missing,
                              TargetRounding& rounding) {
  const Cells& cells = column.cells;
  if (cells.kind == CellKind::text) {
    throw InputError("the label {} is text in {}, but numbers in data.train; give it one type",
                     in_quotes(column.name), column.locate(0));
  }
  check_labels_finite(column, missing);
  std::vector<float> targets(cells.size(), no_label);
  for (size_t row = 0; row < targets.size(); ++row) {
    if (means_missing(cells, row, missing)) continue;
    const double exact = cells.number(row);
    targets[row] = static_cast<float>(exact) + 0.0F;
    rounding.include({exact, exact, std::abs(exact - targets[row])});
  }
  return targets;
}

std::vector<float> classes_of(const ColumnCells& column, const Schema& schema, ValueNumbers& numbers) {
  std::vector<float> classes(column.cells.size());
  for (size_t row = 0; row < classes.size(); ++row) {
    const int number = numbers.number_of(column.cells, row);
    if (number >= std::ssize(schema.classes)) {
      throw InputError(
          "the label {} is {} in {}, but the classes of data.train are {}; take such rows out, or add the "
          "class "
          "to the training rows",
          in_quotes(column.name), in_quotes(numbers.spellings()[number]), column.locate(row),
          some_names(schema.classes));
    }
    classes[row] = number == ValueNumbers::none ? no_label : static_cast<float>(number);
  }
  return classes;
}

}  // namespace coppice
