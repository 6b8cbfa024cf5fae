#include "predict/prediction_columns.h"
#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <unordered_set>

namespace coppice {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

// None unless cells of this kind spell every value exactly as it is.
template <class Number>
std::optional<Cells> parsed_as(CellKind kind, std::span<const std::string> values) {
  Cells cells{.kind = kind};
  for (const std::string& name : values) {
    Number value = name == "true" ? 1 : 0;
    std::from_chars(name.data(), name.data() + name.size(), value);
    if constexpr (std::is_integral_v<Number>) {
      cells.integers.push_back(static_cast<int64_t>(value));
    } else {
      cells.reals.push_back(value);
    }
    if (cells.spell(cells.size() - 1) != name) return std::nullopt;
  }
  return cells;
}

Cells as_text(std::span<const std::string> values) {
  return {.kind = CellKind::text, .texts = {values.begin(), values.end()}};
}

}  // namespace

Cells cells_spelt_as(std::span<const std::string> values) {
  const auto is_boolean = [](const std::string& value) { return value == "false" || value == "true"; };
  const CellKind whole = std::ranges::all_of(values, is_boolean) ? CellKind::boolean : CellKind::int64;
  if (auto cells = parsed_as<int64_t>(whole, values)) return *cells;
  if (auto cells = parsed_as<uint64_t>(CellKind::uint64, values)) return *cells;
  if (auto cells = parsed_as<double>(CellKind::float64, values)) return *cells;
  return as_text(values);
}

PredictionColumns::PredictionColumns(std::span<const std::string> classes, TableFormat format,
                                     const std::string& prefix, std::span<const double> quantiles)
    : classes_(format == TableFormat::csv ? as_text(classes) : cells_spelt_as(classes)),
      columns_{{prefix + "prediction", classes.empty() ? CellKind::float64 : classes_.kind}} {
  if (!quantiles.empty()) columns_.clear();
  for (const double alpha : quantiles)
    columns_.push_back({prefix + "prediction_" + number_text(alpha), CellKind::float64});
  const std::string proba = prefix + "proba_";
  for (const std::string& name : classes) columns_.push_back({proba + name, CellKind::float64});
}

Cells PredictionColumns::label_cells(std::span<const float> labels) const {
  if (classes_.size() == 0) return {.kind = CellKind::float32, .reals = {labels.begin(), labels.end()}};
  Cells cells{.kind = classes_.kind};
  for (const float label : labels) {
    const bool is_missing = std::isnan(label);
    const size_t position = is_missing ? 0 : static_cast<size_t>(label);
    if (cells.kind == CellKind::text) {
      cells.texts.emplace_back(is_missing ? std::string_view() : classes_.texts.at(position));
    } else if (cells.holds_reals()) {
      cells.reals.push_back(is_missing ? not_a_number : classes_.reals.at(position));
    } else {
      cells.integers.push_back(classes_.integers.at(position));
      cells.absent.push_back(is_missing ? 1 : 0);
    }
  }
  return cells;
}

PredictionCells::PredictionCells(const PredictionColumns& columns, int64_t rows) : columns_(columns) {
  if (columns.has_classes()) predicted_classes_.assign(rows, not_a_number);
  numbers_.assign(columns.columns().size() - (columns.has_classes() ? 1 : 0),
                  {.reals = std::vector<double>(rows, not_a_number)});
  results_.resize(numbers_.size());
}

void PredictionCells::set(int64_t row, const Link& link, const float* margins, int64_t stride,
                          std::span<const int> positions) {
  const auto position_of = [&](int own) { return positions.empty() ? own : positions[own]; };
  link.apply(margins, stride, results_.data());
  if (link.columns() < std::ssize(numbers_)) {
    for (Cells& cells : numbers_) cells.reals[row] = 0;
  }
  for (int k = 0; k < link.columns(); ++k) numbers_[position_of(k)].reals[row] = results_[k];
  if (!has_classes(link.task)) return;
  predicted_classes_[row] = static_cast<float>(position_of(link.predicted_class(results_.data())));
}

void PredictionCells::move_to_end_of(std::vector<Cells>& columns) {
  if (columns_.has_classes()) columns.push_back(columns_.label_cells(predicted_classes_));
  std::ranges::move(numbers_, std::back_inserter(columns));
}

std::optional<std::string> repeated_name(std::span<const OutputColumn> columns) {
  std::unordered_set<std::string_view> names;
  for (const OutputColumn& column : columns) {
    if (!names.insert(column.name).second) return column.name;
  }
  return std::nullopt;
}

}  // namespace coppice
