#include "io/convert/column_coding.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

using Form = StoredMember::Form;

// HDF5 keeps a type in one message of at most 64 KiB, where a word also takes padding and its code.
constexpr size_t most_enum_bytes = 60'000;
constexpr size_t enum_bytes_per_word = 10;

// What HDF5 adds to a text of variable length: a reference, and a header in its heap.
constexpr size_t reference_bytes = 32;

template <class T>
bool fits_above_least(int64_t lowest, int64_t highest) {
  return lowest > std::numeric_limits<T>::min() && highest <= std::numeric_limits<T>::max();
}

// With a value to spare.
std::pair<StoredType, int64_t> narrowest_integer(int64_t lowest, int64_t highest) {
  if (fits_above_least<int8_t>(lowest, highest)) return {StoredType::int8, INT8_MIN};
  if (fits_above_least<int16_t>(lowest, highest)) return {StoredType::int16, INT16_MIN};
  if (fits_above_least<int32_t>(lowest, highest)) return {StoredType::int32, INT32_MIN};
  return {StoredType::int64, spare_value};
}

}  // namespace

void ColumnSurvey::add_word(const std::string& word) {
  if (facts_.has_many_words || !words_.insert(word).second) return;
  enum_bytes_ += word.size() + enum_bytes_per_word;
  facts_.has_many_words = enum_bytes_ > most_enum_bytes;
  if (facts_.has_many_words) words_.clear();
}

void ColumnSurvey::add(const Cells& cells) {
  facts_.rows += cells.size();
  for (size_t row = 0; row < cells.size(); ++row) {
    if (cells.is_missing(row)) {
      facts_.has_missing = true;
    } else if (cells.kind == CellKind::text) {
      const std::string& text = cells.texts[row];
      facts_.text_bytes += text.size();
      if (row > 0 && text == cells.texts[row - 1]) continue;
      facts_.longest_text = std::max(facts_.longest_text, text.size());
      facts_.has_zero_byte |= text.find('\0') != std::string::npos;
      add_word(text);
    } else if (cells.holds_reals()) {
      facts_.has_fractions |= cells.reals[row] != std::trunc(cells.reals[row]);
    } else {
      facts_.lowest = std::min(facts_.lowest, cells.integers[row]);
      facts_.highest = std::max(facts_.highest, cells.integers[row]);
      facts_.has_spare_value |= cells.integers[row] == spare_value;
    }
  }
}

void ColumnSurvey::put(ByteWriter& writer) const { writer.put(facts_, words_); }

void ColumnSurvey::merge(ByteReader& reader) {
  const auto other = reader.get<Facts>();
  facts_.lowest = std::min(facts_.lowest, other.lowest);
  facts_.highest = std::max(facts_.highest, other.highest);
  facts_.longest_text = std::max(facts_.longest_text, other.longest_text);
  facts_.rows += other.rows;
  facts_.text_bytes += other.text_bytes;
  facts_.has_fractions |= other.has_fractions;
  facts_.has_missing |= other.has_missing;
  facts_.has_zero_byte |= other.has_zero_byte;
  facts_.has_spare_value |= other.has_spare_value;
  facts_.has_many_words |= other.has_many_words;
  for (const std::string& word : reader.get<std::vector<std::string>>()) add_word(word);
}

void ColumnSurvey::decide_text(StoredMember& member) const {
  if (facts_.has_zero_byte) {
    throw InputError(
        "the column {} has text with a zero byte, which HDF5 cannot hold; leave it out with data.drop",
        in_quotes(member.name));
  }
  const bool looks_boolean = words_ == std::set<std::string>{"FALSE", "TRUE"};  // as an enum, to h5py
  if (facts_.has_many_words || words_.empty() || looks_boolean) {
    const size_t usual_bytes = facts_.text_bytes / facts_.rows + reference_bytes;
    member.form = facts_.longest_text > 2 * usual_bytes ? Form::texts : Form::letters;
    member.width = static_cast<int64_t>(member.form == Form::texts ? usual_bytes : facts_.longest_text);
    return;
  }
  member.form = Form::words;
  member.names.assign(words_.begin(), words_.end());
  member.type = narrowest_integer(0, std::ssize(words_) - 1).first;
  if (facts_.has_missing) member.missing_value = -1;
}

void ColumnSurvey::decide(CellKind kind, StoredMember& member) const {
  if (kind == CellKind::text) {
    member.measure = {};
    return decide_text(member);
  }
  // A double of days is good to a microsecond.
  TimeUnit& unit = member.measure.unit;
  if (unit == TimeUnit::nanosecond || (unit == TimeUnit::day && facts_.has_fractions))
    unit = TimeUnit::microsecond;
  member.form = kind == CellKind::boolean ? Form::booleans : Form::numbers;
  if (kind == CellKind::float32 || kind == CellKind::float64) {
    member.type = kind == CellKind::float32 ? StoredType::float32 : StoredType::float64;
    return;
  }
  const auto [type, spare] = kind == CellKind::uint64 ? std::pair(StoredType::uint64, spare_value)
                                                      : narrowest_integer(facts_.lowest, facts_.highest);
  member.type = type;
  if (!facts_.has_missing) return;
  if (facts_.has_spare_value) {
    throw InputError(
        "the column {} has missing values, and also the number that stands for them in HDF5; make it text "
        "with data.sql_per_file",
        in_quotes(member.name));
  }
  member.missing_value = spare;
}

Bytes encode_column(const StoredMember& member, const Cells& cells) {
  const size_t rows = cells.size();
  if (member.form == Form::texts) {
    Bytes bytes;
    for (const std::string& text : cells.texts)
      std::ranges::copy(std::as_bytes(std::span(text.c_str(), text.size() + 1)), std::back_inserter(bytes));
    return bytes;
  }
  if (member.form == Form::letters) {
    const auto width = static_cast<size_t>(member.width);
    Bytes bytes(rows * width);
    for (size_t row = 0; row < rows; ++row)
      cells.texts[row].copy(reinterpret_cast<char*>(&bytes[row * width]), width);
    return bytes;
  }
  if (cells.holds_reals())
    return stored_bytes(member.type, rows, [&](size_t row) { return cells.reals[row]; });
  const int64_t missing = member.missing_value.value_or(0);
  return stored_bytes(member.type, rows, [&](size_t row) -> int64_t {
    if (cells.is_missing(row)) return missing;
    if (member.form != Form::words) return cells.integers[row];
    return std::ranges::lower_bound(member.names, cells.texts[row]) - member.names.begin();
  });
}

}  // namespace coppice
