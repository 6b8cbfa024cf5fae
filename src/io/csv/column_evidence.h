// What the cells of a column of text files show about its type. Any parts of it add up to the same whole.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "comm/bytes.h"
#include "io/source/missing_words.h"

namespace coppice {

// A cell that is not missing is one of the first four, and may have any of the others.
enum class CellTrait : std::uint8_t {
  number,
  boolean,
  date,
  word,

  needs_point,    // 1.5 and 1,234,567: a number only if the decimal mark is a point
  needs_comma,    // 1,5 and 1.234.567
  unclear_point,  // 1.234
  unclear_comma,  // 1,234
  real_by_point,  // no integer if the decimal mark is a point
  real_by_comma,  // or a comma
  bare_integer,   // no mark, no unit
  bare_nonzero,   // no unit
  percent,
  negative,
  beyond_one,     // not written as 0 or 1
  beyond_double,  // an integer
  beyond_int64,
  beyond_64_bits,
  leading_zero,
  loses_digits,  // as a number: -007, +4930123456, or more digits than a double has

  not_day_first,  // these three in the order of DateOrder
  not_month_first,
  not_year_first,
  two_dates,  // it means different days in different orders

  time_of_day,
  calendar_date,
  off_format,  // it does not have the column's declared format

  plain_word,  // not a number with a suffix
  measured,    // one such as 12 kg, that is surely no code

  // Words that are missing by default, each with the unquoted words beside which it may be a value.
  bare_na,
  code_word,  // EU
  bare_n_a,
  slashed_word,  // I/O
  bare_question_mark,
  symbol_word,  // +
  // How the writer used quotes.
  bare_word,
  quoted_word,
  quoted_missing_word,
};

// The entry of data.csv.types for a column of dates.
struct DateFormat {
  std::string_view format;  // empty if there is none
  bool is_binding = true;   // a cell is a date of this format or else a word
};

struct CellExample {
  CellTrait trait = CellTrait::word;
  std::size_t file = 0;
  std::int64_t line = 0;
  std::string text;

  void serialize(auto& archive) { archive(trait, file, line, text); }
};

class ColumnEvidence {
 public:
  // `lines` lies beside `cells`.
  void add(std::span<const TextCell> cells, std::span<const std::int64_t> lines, const MissingWords& missing,
           DateFormat dates);
  // For one range of one file, once the number of its line 0 is known.
  void locate(std::size_t file, std::int64_t first_line);
  void merge(const ColumnEvidence& other);

  bool has(CellTrait trait) const { return (traits_ & bit(trait)) != 0; }
  std::int64_t count(CellTrait kind) const { return counts_[static_cast<std::size_t>(kind)]; }
  std::int64_t filled() const { return counts_[0] + counts_[1] + counts_[2] + counts_[3]; }
  const CellExample& first(CellTrait trait) const;  // that it has

  // Lower bounds, which stop at 64.
  int distinct_numbers() const;
  int distinct_words() const;
  int distinct_suffixes() const;  // of words such as 12 kg
  int distinct_units() const;     // percent and currencies
  int distinct_widths() const;    // of the digits before a suffix
  bool mixes_kinds_in_a_file() const { return mixes_kinds_; }

  void serialize(auto& archive) {
    archive(traits_, counts_, numbers_, words_, suffixes_, widths_, units_, mixes_kinds_, examples_);
  }

 private:
  using Traits = std::uint64_t;

  static constexpr Traits bit(CellTrait trait) { return Traits{1} << static_cast<int>(trait); }
  static constexpr Traits bit(CellTrait trait, bool holds) { return holds ? bit(trait) : 0; }
  Traits traits_of(std::string_view text);
  Traits traits_of_written_number(std::string_view text);
  Traits traits_of_word(std::string_view text);
  static Traits traits_of_shape(const TextCell& cell);
  static Traits traits_of_missing(const TextCell& cell);
  void note(Traits traits, std::string_view text, std::int64_t line);

  Traits traits_ = 0;
  std::array<std::int64_t, 4> counts_{};
  std::vector<CellExample> examples_;  // the first with each trait
  // One bit for each value's hash.
  std::uint64_t numbers_ = 0;
  std::uint64_t words_ = 0;
  std::uint64_t suffixes_ = 0;
  std::uint64_t widths_ = 0;
  std::uint32_t units_ = 0;
  bool mixes_kinds_ = false;
  char likely_mark_ = '.';  // only for speed: the traits of a cell do not depend on it
};

}  // namespace coppice
