#include "io/parquet/leaf_reader.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "io/parquet/leaf_values.h"

namespace coppice {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr int64_t batch_slots = 4096;  // so that a batch stays in the cache through its steps

// The highest bit first, as numpy.packbits has them.
constexpr auto bits_of_byte = [] {
  std::array<std::array<float, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned bit = 0; bit < 8; ++bit) table[byte][bit] = static_cast<float>(byte >> (7 - bit) & 1U);
  }
  return table;
}();

// Moves `values` of `width` floats from the start of `to` into the slots that are present.
void spread(float* to, int64_t values, const uint8_t* present, int64_t slots, int64_t width) {
  if (width == 1) {
    for (int64_t slot = slots - 1; slot >= values; --slot) {
      values -= present[slot];
      const float value = to[values];
      to[slot] = present[slot] != 0 ? value : not_a_number;
    }
    return;
  }
  for (int64_t slot = slots - 1; slot >= values; --slot) {
    if (present[slot] != 0) {
      std::copy_n(to + --values * width, width, to + slot * width);
    } else {
      std::fill_n(to + slot * width, width, not_a_number);
    }
  }
}

// A position of -1 gives a missing cell.
Cells pick_cells(Cells& from, std::span<const int64_t> positions) {
  Cells cells{.kind = from.kind};
  for (const int64_t position : positions) {
    if (from.kind == CellKind::text) {
      cells.texts.push_back(position < 0 ? "" : std::move(from.texts[position]));
    } else if (from.holds_reals()) {
      cells.reals.push_back(position < 0 ? not_a_number : from.reals[position]);
    } else {
      cells.integers.push_back(position < 0 ? 0 : from.integers[position]);
      cells.absent.push_back(position < 0 ? 1 : 0);
    }
  }
  return cells;
}

}  // namespace

LeafReader::LeafReader(const ParquetLayout& layout, int group, int leaf, const ParquetLeaf* stored)
    : layout_(&layout),
      leaf_(leaf),
      stored_(stored != nullptr ? stored : &layout.file().leaves()[leaf]),
      shape_(layout.of_leaf(leaf)),
      group_rows_{layout.file().group_starts()[group], layout.file().group_starts()[group + 1]},
      row_(group_rows_.begin) {
  layout.reading(leaf, [&] {
    chunk_ = layout.file().read_chunk(group, leaf);
    has_null_lists_ = layout.file().levels(group, leaf) != group_rows_.size() * shape_.slots;
    if (has_null_lists_ && !stored_->is_list()) throw std::runtime_error("its length is not its row group's");
  });
}

void LeafReader::visit(RowRange rows, bool as_entries, LeafMemory& memory, const Visitor& visitor) {
  layout_->reading(leaf_, [&] {
    if (has_null_lists_) {
      if (rows.begin < row_) {
        row_ = group_rows_.begin;
        level_ = 0;
      }
      advance(rows.begin - row_, true, memory, [](const ParquetBatch&, Slots) {});
    } else {
      row_ = rows.begin;
      level_ = (rows.begin - group_rows_.begin) * shape_.slots;
    }
    advance(rows.size(), as_entries, memory, visitor);
  });
}

void LeafReader::advance(int64_t rows, bool as_entries, LeafMemory& memory, const Visitor& visitor) {
  const int64_t end = rows * shape_.slots;
  for (int64_t slot = 0; slot < end;) {
    // Any level may be a null list that fills a row, and none beyond the last row may be read.
    const int64_t rest_of_row = shape_.slots - slot % shape_.slots;
    const int64_t sure =
        has_null_lists_ ? std::max((end - slot) / shape_.slots, rest_of_row % shape_.slots) : end - slot;
    const ParquetBatch batch = chunk_->read(level_, std::min(sure, batch_slots), as_entries, memory.batch);
    const Slots slots = slots_of(batch, slot, memory.present);
    visitor(batch, slots);
    slot += slots.count;
    level_ += batch.levels;
  }
  row_ += rows;
}

LeafReader::Slots LeafReader::slots_of(const ParquetBatch& batch, int64_t first,
                                       std::vector<uint8_t>& present) const {
  const int16_t value_level = stored_->value_level;
  if (!has_null_lists_ || batch.definitions == nullptr) {
    if (shape_.slots > 1) check_lists_are_whole(batch, first);
    if (batch.definitions == nullptr) return {first, batch.levels};
    present.resize(batch.levels);
    std::transform(batch.definitions, batch.definitions + batch.levels, present.begin(),
                   [=](int16_t level) { return level == value_level; });
    return {first, batch.levels, present.data()};
  }
  present.clear();
  for (int64_t i = 0; i < batch.levels; ++i) {
    const bool starts_row = (first + std::ssize(present)) % shape_.slots == 0;
    const bool is_element = batch.definitions[i] >= stored_->element_level;
    if (starts_row != (batch.repetitions[i] == 0) || !(starts_row || is_element)) refuse_ragged();
    present.insert(present.end(), is_element ? 1 : shape_.slots, batch.definitions[i] == value_level ? 1 : 0);
  }
  return {first, std::ssize(present), present.data()};
}

void LeafReader::check_lists_are_whole(const ParquetBatch& batch, int64_t first) const {
  int64_t starts = 0;
  for (int64_t i = (shape_.slots - first % shape_.slots) % shape_.slots; i < batch.levels;
       i += shape_.slots) {
    if (batch.repetitions[i] != 0) refuse_ragged();
    ++starts;
  }
  if (std::count(batch.repetitions, batch.repetitions + batch.levels, int16_t{0}) != starts) refuse_ragged();
}

void LeafReader::refuse_ragged() const {
  layout_->refuse(leaf_, "has lists of different lengths",
                  "make them equally long, or leave it out with data.drop");
}

void LeafReader::unpack_bits(ParquetValues values, float* to) const {
  const auto unpack = [&](auto byte) {
    to = std::ranges::copy(bits_of_byte[static_cast<uint8_t>(byte)], to).out;
  };
  if (stored_->is_list()) {
    std::for_each_n(static_cast<const int32_t*>(values.first), values.count, unpack);
  } else {
    std::for_each_n(static_cast<const std::string_view*>(values.first), values.count,
                    [&](std::string_view bytes) { std::ranges::for_each(bytes, unpack); });
  }
}

void LeafReader::read_numbers(RowRange rows, std::span<const double> missing, LeafMemory& memory, float* to) {
  const int64_t width = shape_.columns() / shape_.slots;
  visit(rows, false, memory, [&](const ParquetBatch& batch, Slots slots) {
    float* first = to + slots.first * width;
    if (shape_.bits > 0) {
      unpack_bits(batch.values, first);
    } else {
      to_features(leaf_numbers(*stored_, batch.values, memory.numbers), first, 1);
    }
    blank_missing({first, first + batch.values.count * width}, missing);
    if (slots.present != nullptr) spread(first, batch.values.count, slots.present, slots.count, width);
  });
}

float LeafReader::add_word(ParquetValues values, int64_t i, std::span<const double> missing,
                           LeafMemory& memory, WordList& words) const {
  if (kind_of_leaf(*stored_) == CellKind::text) {
    const auto word = leaf_text(*stored_, static_cast<const std::string_view*>(values.first)[i], memory.text);
    return word.empty() ? not_a_number : words.add(word);
  }
  Cells cell = to_cells(leaf_numbers(*stored_, one_of(*stored_, values, i), memory.numbers));
  if (stored_->stored == ParquetLeaf::Stored::boolean) cell.kind = CellKind::boolean;
  auto number = static_cast<float>(cell.number(0));
  blank_missing({&number, 1}, missing);
  if (std::isnan(number)) return not_a_number;
  if (cell.holds_reals()) cell.reals[0] += 0.0;  // -0 is 0
  return words.add(cell.spell(0));
}

void LeafReader::read_words(RowRange rows, std::span<const double> missing, LeafMemory& memory,
                            WordList& words, float* to) {
  if (shape_.bits > 0) {
    read_numbers(rows, missing, memory, to);
    std::transform(to, to + rows.size() * shape_.columns(), to,
                   [&](float bit) { return std::isnan(bit) ? bit : words.add(bit == 0 ? "0" : "1"); });
    return;
  }
  constexpr float unseen = -1;
  memory.word_of_entry.clear();
  visit(rows, true, memory, [&](const ParquetBatch& batch, Slots slots) {
    float* first = to + slots.first;
    const int64_t count = batch.entries != nullptr ? batch.entry_count : batch.values.count;
    if (batch.entries != nullptr) {
      memory.word_of_entry.resize(batch.values.count, unseen);
      for (int64_t i = 0; i < count; ++i) {
        float& word = memory.word_of_entry[batch.entries[i]];
        if (word == unseen) word = add_word(batch.values, batch.entries[i], missing, memory, words);
        first[i] = word;
      }
    } else {
      for (int64_t i = 0; i < count; ++i) first[i] = add_word(batch.values, i, missing, memory, words);
    }
    if (slots.present != nullptr) spread(first, count, slots.present, slots.count, 1);
  });
}

Cells LeafReader::cells_of(ParquetValues values, LeafMemory& memory) const {
  const CellKind kind = kind_of_leaf(*stored_);
  if (kind == CellKind::text) {
    Cells cells{.kind = kind};
    for (const std::string_view stored :
         std::span(static_cast<const std::string_view*>(values.first), values.count)) {
      cells.texts.emplace_back(leaf_text(*stored_, stored, memory.text));
    }
    return cells;
  }
  Cells cells = to_cells(leaf_numbers(*stored_, values, memory.numbers));
  if (kind == CellKind::int64 && cells.holds_reals()) {
    layout_->refuse(leaf_, "has a whole number beyond 64 bits", "store it as text");
  }
  cells.kind = kind;
  return cells;
}

Cells LeafReader::read_cells(RowRange rows, int64_t column, LeafMemory& memory) {
  Cells cells{.kind = shape_.bits > 0 ? CellKind::int64 : kind_of_leaf(*stored_)};
  const int64_t width = shape_.columns() / shape_.slots;
  visit(rows, false, memory, [&](const ParquetBatch& batch, Slots slots) {
    Cells values{.kind = CellKind::int64};
    if (shape_.bits > 0) {
      memory.floats.resize(batch.values.count * width);
      unpack_bits(batch.values, memory.floats.data());
      for (int64_t i = 0; i < batch.values.count; ++i) {
        values.integers.push_back(static_cast<int64_t>(memory.floats[i * width + column % width]));
      }
    } else {
      values = cells_of(batch.values, memory);
    }
    if (slots.present == nullptr && shape_.slots == 1) return cells.append(std::move(values));
    std::vector<int64_t> chosen;
    for (int64_t slot = 0, value = 0; slot < slots.count; ++slot) {
      const bool present = slots.present == nullptr || slots.present[slot] != 0;
      if ((slots.first + slot) % shape_.slots == column / width) chosen.push_back(present ? value : -1);
      value += present ? 1 : 0;
    }
    cells.append(pick_cells(values, chosen));
  });
  return cells;
}

}  // namespace coppice
