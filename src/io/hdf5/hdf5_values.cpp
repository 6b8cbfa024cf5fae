#include "io/hdf5/hdf5_values.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace coppice {
namespace {

std::string_view text_at(const Hdf5Field& field, const StoredNumbers& stored, size_t row) {
  std::string_view text(reinterpret_cast<const char*>(stored.first + row * stored.stride), field.text_bytes);
  text = text.substr(0, text.find('\0'));
  if (field.space_padded) text = text.substr(0, text.find_last_not_of(' ') + 1);
  return text == field.missing_text ? std::string_view() : text;
}

Cells decoded_numbers(const Cells& known, const Cells& codes) {
  Cells cells = Cells::missing(known.kind, codes.size());
  for (size_t row = 0; row < codes.size(); ++row) {
    const auto code = static_cast<size_t>(codes.integers[row]);
    if (code >= known.size()) continue;
    if (known.holds_reals()) {
      cells.reals[row] = known.reals[code];
    } else {
      cells.integers[row] = known.integers[code];
      cells.absent[row] = 0;
    }
  }
  return cells;
}

// An enumeration's are still its integers.
Cells numbers_of(const Hdf5Field& field, const StoredNumbers& stored) {
  Cells cells = to_cells(stored);
  for (const double marker : field.missing_reals) std::ranges::replace(cells.reals, marker, double{NAN});
  for (const int64_t marker : field.missing_integers) {
    cells.absent.resize(stored.count);
    for (size_t row = 0; row < stored.count; ++row)
      cells.absent[row] |= cells.integers[row] == marker ? 1 : 0;
  }
  if (field.kind == CellKind::boolean) cells.kind = field.kind;
  if (field.is_coded()) return decoded_numbers(field.coded_numbers, cells);
  if (!field.is_rescaled()) return cells;
  Cells rescaled{.kind = CellKind::float64, .reals = std::vector<double>(stored.count)};
  for (size_t row = 0; row < stored.count; ++row) {
    rescaled.reals[row] = (cells.number(row) * field.scale + field.shift) / field.ticks_per_day;
  }
  return rescaled;
}

std::string enum_name(const Hdf5Field& field, const Cells& codes, size_t row) {
  if (codes.is_missing(row)) return "";
  const auto name = field.enum_names.find(codes.integers[row]);
  return name == field.enum_names.end() ? codes.spell(row) : name->second;
}

// Each distinct number is spelt once.
template <class Spell>
void append_spelt(const Cells& cells, const Spell& spell, WordList& words, std::vector<float>& positions) {
  std::unordered_map<int64_t, float> known;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (cells.is_missing(row)) {
      positions.push_back(NAN);
      continue;
    }
    const auto [entry, is_new] = known.try_emplace(
        cells.holds_reals() ? std::bit_cast<int64_t>(cells.reals[row]) : cells.integers[row]);
    if (is_new) entry->second = words.add(spell(row));
    positions.push_back(entry->second);
  }
}

template <class Number>
StoredNumbers as_stored(NumberType type, const std::vector<Number>& numbers) {
  return {type, std::as_bytes(std::span(numbers)).data(), sizeof(Number), numbers.size()};
}

}  // namespace

bool is_plain_number(const Hdf5Field& field) {
  return field.content == CatalogColumn::Content::numbers && field.missing_integers.empty() &&
         field.missing_reals.empty() && !field.is_rescaled() && !field.is_coded();
}

Cells decode_cells(const Hdf5Field& field, const StoredNumbers& stored) {
  if (field.kind != CellKind::text) return numbers_of(field, stored);
  Cells cells{.kind = CellKind::text};
  cells.texts.reserve(stored.count);
  if (field.is_stored_as_numbers()) {
    const Cells codes = numbers_of(field, stored);
    for (size_t row = 0; row < stored.count; ++row) cells.texts.push_back(enum_name(field, codes, row));
  } else {
    for (size_t row = 0; row < stored.count; ++row) cells.texts.emplace_back(text_at(field, stored, row));
  }
  return cells;
}

void append_features(const Cells& cells, std::span<const double> missing, std::vector<float>& values) {
  values.resize(values.size() + cells.size());
  const std::span<float> added = std::span(values).last(cells.size());
  const NumberType integer = cells.kind == CellKind::uint64 ? NumberType::u64 : NumberType::i64;
  to_features(
      cells.holds_reals() ? as_stored(NumberType::f64, cells.reals) : as_stored(integer, cells.integers),
      added.data(), 1);
  for (size_t row = 0; row < cells.absent.size(); ++row) {
    if (cells.absent[row] != 0) added[row] = std::numeric_limits<float>::quiet_NaN();
  }
  blank_missing(added, missing);
}

void append_words(const Cells& cells, WordList& words, std::vector<float>& positions) {
  if (cells.kind != CellKind::text) {
    return append_spelt(cells, [&](size_t row) { return cells.spell(row); }, words, positions);
  }
  for (const std::string& text : cells.texts) positions.push_back(words.add(text));
}

void append_words(const Hdf5Field& field, const StoredNumbers& stored, WordList& words,
                  std::vector<float>& positions) {
  if (!field.is_stored_as_numbers()) {
    for (size_t row = 0; row < stored.count; ++row)
      positions.push_back(words.add(text_at(field, stored, row)));
    return;
  }
  const Cells numbers = numbers_of(field, stored);
  if (field.kind != CellKind::text) return append_words(numbers, words, positions);
  append_spelt(numbers, [&](size_t row) { return enum_name(field, numbers, row); }, words, positions);
}

}  // namespace coppice
