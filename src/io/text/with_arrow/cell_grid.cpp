#include "io/text/cell_grid.h"

#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <optional>

#include "base/text.h"
#include "io/source/characters.h"
#include "io/text/line_fault.h"

namespace coppice {
namespace {

class ArrowGrid final : public CellGrid {
 public:
  ArrowGrid(std::string_view rows, std::span<const int64_t> lines, char separator, int width)
      : parser_(arrow::system_memory_pool(), options(separator), width, 0, static_cast<int>(lines.size())) {
    uint32_t parsed = 0;
    const arrow::Status status = parser_.ParseFinal(rows, &parsed);
    if (ragged_) {
      throw LineFault(lines[ragged_->number],
                      fmt::format("the row {} has {}, but the table has {}; mend or remove it, or if the "
                                  "file is taken the wrong way set data.csv.separator or data.csv.skip_rows",
                                  in_quotes(ragged_->text), count_text(ragged_->actual_columns, "cell"),
                                  count_text(ragged_->expected_columns, "column")));
    }
    if (!status.ok()) throw LineFault(lines.front(), status.message());
    if (parser_.num_rows() != std::ssize(lines)) throw std::logic_error("Arrow ends a row elsewhere");
  }

  int width() const override { return parser_.num_cols(); }

  void get_column(int column, std::vector<TextCell>& cells) const override {
    cells.resize(parser_.num_rows());
    TextCell* next = cells.data();
    // Arrow's releases differ in what follows `quoted`.
    const auto keep = [&](const uint8_t* text, uint32_t size, bool quoted, auto...) {
      *next++ = {without_blanks({reinterpret_cast<const char*>(text), size}), quoted};
      return arrow::Status::OK();
    };
    if (!parser_.VisitColumn(column, keep).ok()) throw std::logic_error("Arrow cannot visit a column");
  }

 private:
  arrow::csv::ParseOptions options(char separator) {
    auto chosen = arrow::csv::ParseOptions::Defaults();
    chosen.delimiter = separator;
    chosen.newlines_in_values = true;
    chosen.invalid_row_handler = [this](const arrow::csv::InvalidRow& row) {
      ragged_.emplace(row);
      return arrow::csv::InvalidRowResult::Error;
    };
    return chosen;
  }

  std::optional<arrow::csv::InvalidRow> ragged_;
  arrow::csv::BlockParser parser_;
};

}  // namespace

void require_arrow(const std::string& /*file*/, std::string_view /*kind*/) {}

std::unique_ptr<CellGrid> CellGrid::split(std::string_view rows, std::span<const int64_t> lines,
                                          char separator, int width) {
  return std::make_unique<ArrowGrid>(rows, lines, separator, width);
}

}  // namespace coppice
