#include "table/conformed_source.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/time_text.h"
#include "io/source/characters.h"
#include "io/source/dates.h"
#include "io/source/missing_words.h"

namespace coppice {
namespace {

using Change = Conversion::Change;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr auto microseconds_per_day = static_cast<double>(ticks_per_day(TimeUnit::microsecond));
constexpr int64_t most_stretch_rows = 1 << 14;

// A double of days is good to a third of a microsecond, and formats round it differently below that.
double microseconds_between(double from_days, double to_days) {
  const auto within_day = [](double days) {
    return std::round((days - std::floor(days)) * microseconds_per_day);
  };
  return (std::floor(to_days) - std::floor(from_days)) * microseconds_per_day +
         (within_day(to_days) - within_day(from_days));
}

Cells apply(const Conversion& conversion, Cells cells) {
  const Measure measure = conversion.measure;
  if (conversion.change == Change::trim) {
    for (std::string& text : cells.texts) {
      if (const auto inner = without_blanks(text); inner.size() < text.size()) text = std::string(inner);
    }
  } else if (conversion.change == Change::parse) {
    Cells days;
    for (const std::string& text : cells.texts) {
      days.reals.push_back(days_in_text(text, measure.quantity).value_or(not_a_number));
    }
    return days;
  } else if (conversion.change == Change::spell && cells.kind != CellKind::text) {
    Cells spelt = Cells::missing(CellKind::text, cells.size());
    const double microseconds_per_tick =
        microseconds_per_day / static_cast<double>(ticks_per_day(measure.unit));
    for (size_t row = 0; row < cells.size(); ++row) {
      if (!std::isfinite(cells.number(row))) continue;
      const int64_t ticks =
          cells.holds_reals()
              ? std::llround(microseconds_between(0, cells.reals[row]) / microseconds_per_tick)
              : cells.integers[row];
      spelt.texts[row] = time_text(ticks, measure);
    }
    return spelt;
  }
  return cells;
}

class ConformedSource final : public RowSource {
 public:
  ConformedSource(const FileTable& table, ColumnRequest request, std::vector<Conversion> features,
                  std::vector<Conversion> exact)
      : features_(std::move(features)),
        exact_(std::move(exact)),
        missing_(request.missing),
        width_(request.features.size()),
        first_feature_cells_(request.exact.size()) {
    request.verbatim.resize(request.exact.size());
    for (const Conversion& feature : features_) {
      request.exact.push_back(request.features[feature.column]);
      request.verbatim.push_back(feature.change == Change::keep_ticks ? 1 : 0);
    }
    inner_ = table.open(request);
    comes_in_pieces_ = !inner_->piece_starts().empty();
  }

  SourceShape shape() const override { return inner_->shape(); }
  std::vector<int64_t> piece_starts() const override { return inner_->piece_starts(); }

  CellKind kind(size_t exact_column) const override {
    return apply(conversion_of(exact_column), {.kind = inner_->kind(exact_column)}).kind;
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const override {
    return apply(conversion_of(exact_column), inner_->read_cells(exact_column, rows, buffers));
  }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    if (features_.empty()) return inner_->read_features(rows, buffers, sink);
    const int64_t step = comes_in_pieces_ ? most_stretch_rows : rows.size();
    Replaced replaced;
    for (int64_t begin = rows.begin; begin < rows.end; begin += step) {
      const RowRange stretch{begin, std::min(rows.end, begin + step)};
      const std::vector<float> values = converted_features(stretch, buffers);
      inner_->read_features(stretch, buffers, [&](const Tile& tile) {
        const float* own = &values[(tile.rows.begin - begin) * features_.size()];
        sink(tile.is_sparse() ? replace_in_sparse(tile, own, replaced)
                              : replace_in_dense(tile, own, replaced));
      });
    }
  }

 private:
  struct Replaced {
    std::vector<float> values;
    std::vector<const std::vector<std::string>*> words;
    std::vector<int64_t> row_starts;
    std::vector<int32_t> features;
  };

  Conversion conversion_of(size_t exact_column) const {
    const auto found = std::ranges::find(exact_, exact_column, &Conversion::column);
    return found == exact_.end() ? Conversion() : *found;
  }

  // [row][converted feature]
  std::vector<float> converted_features(RowRange rows, ReadBuffers& buffers) const {
    std::vector<float> values(rows.size() * features_.size(), not_a_number);
    for (size_t index = 0; index < features_.size(); ++index) {
      const Conversion& feature = features_[index];
      const Cells cells = apply(feature, inner_->read_cells(first_feature_cells_ + index, rows, buffers));
      for (size_t row = 0; row < cells.size(); ++row) {
        if (cells.is_missing(row) || std::ranges::count(missing_, cells.number(row)) > 0) continue;
        const double value = feature.origin == 0
                                 ? cells.number(row)
                                 : distance_from(feature.origin, cells, row, feature.measure.quantity);
        values[row * features_.size() + index] = static_cast<float>(value) + 0.0F;
      }
    }
    return values;
  }

  Tile replace_in_dense(const Tile& tile, const float* own, Replaced& to) const {
    to.values.assign(tile.values, tile.values + tile.rows.size() * width_);
    for (int64_t row = 0; row < tile.rows.size(); ++row) {
      for (const Conversion& feature : features_) to.values[row * width_ + feature.column] = *own++;
    }
    to.words.assign(tile.words.begin(), tile.words.end());
    if (!to.words.empty()) {
      for (const Conversion& feature : features_) to.words[feature.column] = nullptr;
    }
    return {.rows = tile.rows, .values = to.values.data(), .words = to.words};
  }

  Tile replace_in_sparse(const Tile& tile, const float* own, Replaced& to) const {
    to.values.clear();
    to.features.clear();
    to.row_starts.assign(1, 0);
    for (int64_t row = 0; row < tile.rows.size(); ++row) {
      int64_t entry = tile.row_starts[row];
      const auto copy_before = [&](size_t column) {
        for (; entry < tile.row_starts[row + 1] && std::cmp_less_equal(tile.features[entry], column);
             ++entry) {
          if (std::cmp_equal(tile.features[entry], column)) continue;
          to.features.push_back(tile.features[entry]);
          to.values.push_back(tile.values[entry]);
        }
      };
      for (const Conversion& feature : features_) {
        copy_before(feature.column);
        to.features.push_back(static_cast<int32_t>(feature.column));
        to.values.push_back(*own++);
      }
      copy_before(width_);
      to.row_starts.push_back(std::ssize(to.values));
    }
    return {tile.rows, to.values.data(), to.row_starts.data(), to.features.data()};
  }

  std::vector<Conversion> features_;
  std::vector<Conversion> exact_;
  std::vector<double> missing_;
  size_t width_;
  size_t first_feature_cells_;  // among the inner source's exact columns
  std::unique_ptr<RowSource> inner_;
  bool comes_in_pieces_ = false;
};

}  // namespace

std::unique_ptr<RowSource> open_conformed(const FileTable& table, ColumnRequest request,
                                          std::vector<Conversion> features, std::vector<Conversion> exact) {
  return std::make_unique<ConformedSource>(table, std::move(request), std::move(features), std::move(exact));
}

Quantity iso_quantity(std::string_view text) {
  const auto starts_like = [text = without_blanks(text)](std::string_view shape) {
    return std::ranges::equal(text.substr(0, shape.size()), shape, [](char got, char wanted) {
      return wanted == '0' ? is_ascii_digit(got) : got == wanted;
    });
  };
  if (starts_like("0000-00")) return Quantity::date;
  return starts_like("00:00") ? Quantity::time : Quantity::number;
}

std::optional<double> days_in_text(std::string_view text, Quantity quantity) {
  static const MissingWords missing(std::nullopt);
  text = without_blanks(text);
  if (missing.among_values(text)) return not_a_number;
  if (quantity == Quantity::duration) {
    const auto ticks = parse_ticks(std::string(text), {quantity, TimeUnit::nanosecond});
    return ticks ? std::optional(days_of(*ticks, TimeUnit::nanosecond)) : std::nullopt;
  }
  const bool is_clock = text.substr(0, 3).find(':') != std::string_view::npos;
  if (quantity != (is_clock ? Quantity::time : Quantity::date)) return std::nullopt;
  const DateReadings readings = parse_date(text);
  return std::ranges::count(readings, readings[0]) == date_order_count ? readings[0] : std::nullopt;
}

double distance_from(double origin, const Cells& cells, size_t row, Quantity quantity) {
  const double value = cells.number(row);
  if (!std::isfinite(value)) return value;
  if (quantity == Quantity::date) return microseconds_between(origin, value) / microseconds_per_day;
  if (cells.holds_reals() || origin != std::trunc(origin) || std::abs(origin) > 0x1p64) return value - origin;
  const int64_t bits = cells.integers[row];
  const __int128_t whole = cells.kind == CellKind::uint64 ? __int128_t{static_cast<uint64_t>(bits)} : bits;
  return static_cast<double>(whole - static_cast<__int128_t>(origin));
}

}  // namespace coppice
