#include "io/csv/csv_source.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/source/numbers.h"
#include "io/source/word_list.h"
#include "io/text/line_fault.h"
#include "io/text/numerals.h"
#include "io/text/piece_cursor.h"

namespace coppice {
namespace {

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

struct BlockReader {
  RowReader rows;
  int width;

  RowBlock next() { return rows.next_block(width); }
};

using Cursor = PieceCursor<BlockReader, RowBlock>;

// Turns the cells of one column into values.
class ColumnReader {
 public:
  ColumnReader(const CsvFile& file, size_t position, bool is_verbatim = false)
      : position_(static_cast<int>(position)),
        name_(file.layout.header->names[position]),
        type_(file.type_of(position)),
        kind_(is_verbatim ? type_.verbatim_kind : type_.kind),
        missing_(*file.missing),
        real_words_(is_verbatim ? type_.verbatim_words : type_.real_words) {}

  const CsvColumnType& type() const { return type_; }
  CellKind kind() const { return kind_; }

  // `cells` is working memory, here and below. Every `step`th float is written.
  void to_features(const RowBlock& block, RowRange part, std::vector<TextCell>& cells, float* to,
                   size_t step) const {
    block.cells->get_column(position_, cells);
    const bool is_whole = kind_ == CellKind::int64;
    for (int64_t row = part.begin; row < part.end; ++row, to += step) {
      const std::string_view text = cells[row].text;
      if (missing_.among_values(text)) {
        *to = as_feature(no_number);
      } else {
        *to = as_feature(is_whole ? static_cast<double>(integer(text, block.lines[row]))
                                  : real(text, block.lines[row]));
      }
    }
  }

  void to_words(const RowBlock& block, RowRange part, std::vector<TextCell>& cells,
                std::span<const double> missing_numbers, WordList& words, float* to, size_t step) const {
    if (kind_ == CellKind::text) {
      block.cells->get_column(position_, cells);
      for (int64_t row = part.begin; row < part.end; ++row, to += step) {
        *to = is_missing_text(cells[row]) ? as_feature(no_number) : words.add(cells[row].text);
      }
      return;
    }
    Cells values{.kind = kind_};
    append_to(values, block, part, cells);
    for (size_t row = 0; row < values.size(); ++row, to += step) {
      *to = as_feature(values.number(row));
      blank_missing({to, 1}, missing_numbers);
      if (!std::isnan(*to)) *to = words.add(values.spell(row));
    }
  }

  void append_to(Cells& values, const RowBlock& block, RowRange part, std::vector<TextCell>& cells) const {
    block.cells->get_column(position_, cells);
    for (int64_t row = part.begin; row < part.end; ++row) {
      const TextCell& cell = cells[row];
      if (kind_ == CellKind::text) {
        values.texts.emplace_back(is_missing_text(cell) ? std::string_view() : cell.text);
      } else if (values.holds_reals()) {
        values.reals.push_back(missing_.among_values(cell.text) ? no_number
                                                                : real(cell.text, block.lines[row]));
      } else if (missing_.among_values(cell.text)) {
        values.absent.resize(values.integers.size());
        values.absent.push_back(1);
        values.integers.push_back(0);
      } else {
        values.integers.push_back(integer(cell.text, block.lines[row]));
      }
    }
    if (!values.absent.empty()) values.absent.resize(values.integers.size());
  }

 private:
  bool is_missing_text(const TextCell& cell) const {
    return missing_.among_text(cell) && std::ranges::find(real_words_, cell.text) == real_words_.end();
  }

  double real(std::string_view text, int64_t line) const {
    if (type_.quantity != Quantity::number) {
      const auto days = type_.date_format.empty() ? parse_date(text)[type_.date_order]
                                                  : parse_date(text, type_.date_format);
      if (!days) refuse(text, line, "date");
      return *days;
    }
    const Numeral numeral = scan_numeral(text, type_.decimal_mark);
    if (numeral.is_valid) return numeral_value(numeral, text);
    if (const auto truth = parse_boolean(text)) return *truth ? 1 : 0;
    const auto number = parse_number(text, type_.decimal_mark);
    if (!number) refuse(text, line, "number");
    return number->value;
  }

  int64_t integer(std::string_view text, int64_t line) const {
    const Numeral numeral = scan_numeral(text, type_.decimal_mark);
    if (numeral.is_short_integer()) return numeral.short_integer();
    if (const auto truth = parse_boolean(text)) return *truth ? 1 : 0;
    if (kind_ == CellKind::uint64) {
      if (const auto number = parse_number(text, type_.decimal_mark)) return number->integer;
    }
    const auto whole = parse_whole_number(text, type_.decimal_mark);
    if (!whole) refuse(text, line, "64-bit integer");
    return *whole;
  }

  [[noreturn]] void refuse(std::string_view text, int64_t line, std::string_view wanted) const {
    throw LineFault(line, fmt::format("column {} has {}, which is no {}; correct the cell, or the column's "
                                      "entry in data.csv.types",
                                      in_quotes(name_), in_quotes(text), wanted));
  }

  int position_;
  const std::string& name_;
  const CsvColumnType& type_;
  CellKind kind_;
  const MissingWords& missing_;
  std::span<const std::string> real_words_;
};

class CsvSource final : public RowSource {
 public:
  CsvSource(std::shared_ptr<const CsvFile> file, const ColumnRequest& request,
            std::span<const size_t> features, std::span<const size_t> exact)
      : file_(std::move(file)), missing_(request.missing) {
    for (size_t feature = 0; feature < features.size(); ++feature) {
      const CsvColumnType& type = features_.emplace_back(*file_, features[feature]).type();
      const bool as_words = !request.as_words.empty() && request.as_words[feature] != 0;
      check(type, as_words);
      if (as_words) {
        word_features_.push_back(feature);
      } else if (type.kind == CellKind::text) {
        throw InputError("{}: column {} is text, where numbers are expected; see data.csv.types",
                         file_->text.name, in_quotes(request.features[feature]));
      } else {
        number_features_.push_back(feature);
      }
    }
    for (size_t column = 0; column < exact.size(); ++column) {
      const CsvColumnType& type =
          exact_.emplace_back(*file_, exact[column], request.is_verbatim(column)).type();
      if (!request.is_verbatim(column)) check(type, true);
    }
  }

  SourceShape shape() const override { return file_->index.shape(); }
  std::vector<int64_t> piece_starts() const override { return file_->index.piece_starts(); }
  CellKind kind(size_t exact_column) const override { return exact_.at(exact_column).kind(); }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    const size_t width = features_.size();
    std::vector<TextCell> cells;
    std::vector<WordList> lists(word_features_.size());
    std::vector<const std::vector<std::string>*> words(lists.empty() ? 0 : width);
    for (size_t list = 0; list < lists.size(); ++list) words[word_features_[list]] = &lists[list].words();

    visit(rows, buffers, [&](const RowBlock& block, int64_t first_row, RowRange part) {
      buffers.tile.resize(part.size() * width);
      float* const tile = buffers.tile.data();
      for (const size_t feature : number_features_)
        features_[feature].to_features(block, part, cells, tile + feature, width);
      blank_missing(buffers.tile, missing_);  // before the words, whose positions are no values
      for (size_t list = 0; list < lists.size(); ++list) {
        const size_t feature = word_features_[list];
        lists[list].clear();
        features_[feature].to_words(block, part, cells, missing_, lists[list], tile + feature, width);
      }
      sink({.rows = {first_row + part.begin, first_row + part.end}, .values = tile, .words = words});
    });
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const override {
    return Cursor::in(buffers, serial_).take_cells(exact_column, rows, [&] {
      std::vector<Cells> all(exact_.size());
      for (size_t column = 0; column < all.size(); ++column) all[column].kind = kind(column);
      std::vector<TextCell> cells;
      visit(rows, buffers, [&](const RowBlock& block, int64_t /*first_row*/, RowRange part) {
        for (size_t column = 0; column < all.size(); ++column)
          exact_[column].append_to(all[column], block, part, cells);
      });
      return all;
    });
  }

 private:
  static void check(const CsvColumnType& type, bool is_exact) {
    if (!type.fault.empty()) throw InputError("{}", type.fault);
    if (is_exact && !type.exact_fault.empty()) throw InputError("{}", type.exact_fault);
  }

  void visit(RowRange rows, ReadBuffers& buffers, const Cursor::Visit& work) const {
    const auto open = [&](TextPlace place) {
      return std::make_unique<BlockReader>(BlockReader{file_->rows_from(place), file_->layout.width()});
    };
    naming_file(file_->text.name, [&] {
      if (!Cursor::in(buffers, serial_).visit(file_->index, rows, open, work))
        refuse_changed_file(file_->text.name);
    });
  }

  std::shared_ptr<const CsvFile> file_;
  std::vector<double> missing_;
  std::vector<ColumnReader> features_;
  std::vector<size_t> number_features_;
  std::vector<size_t> word_features_;
  std::vector<ColumnReader> exact_;
  uint64_t serial_ = next_text_source_serial();
};

}  // namespace

std::unique_ptr<RowSource> make_csv_source(std::shared_ptr<const CsvFile> file, const ColumnRequest& request,
                                           std::span<const size_t> features, std::span<const size_t> exact) {
  return std::make_unique<CsvSource>(std::move(file), request, features, exact);
}

}  // namespace coppice
