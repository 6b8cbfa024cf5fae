#include "kernels/cpu/marks.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/cpu/columns.h"
#include "kernels/cpu/segment.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/marks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/vector_cuts.h"

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

// A bit for each of a word's rows, from the masks that test(first row) gives for a vector of them.
template <class Tag, class Test>
HWY_INLINE uint64_t word_of(Tag tag, const Test& test) {
  uint64_t word = 0;
#pragma GCC unroll 16
  for (size_t i = 0; i < word_rows; i += hn::Lanes(tag)) {
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, test(i), reinterpret_cast<uint8_t*>(&bits));
    word |= bits << i;
  }
  return word;
}

// right_of(a word's first row, its marks) gives bits for those that go right, and any for the unmarked.
template <class RightOf>
HWY_INLINE int64_t part_words(Marks marks, uint64_t* __restrict right, const RightOf& right_of) {
  uint64_t* __restrict left = marks.words.data();
  int64_t count = 0;
  for (int64_t w = 0; w < std::ssize(marks.words); ++w) {
    right[w] = left[w] & right_of(marks.first_row + w * word_rows, left[w]);
    left[w] ^= right[w];
    count += std::popcount(right[w]);
  }
  return count;
}

template <class AnyCut>
int64_t part_by_bytes(const uint8_t* codes, const AnyCut& cut, Marks marks, uint64_t* right) {
  constexpr int64_t bytes_ahead = 1024;
  const auto goes_right = in_vectors(cut);
  return part_words(marks, right, [&](int64_t first, uint64_t) HWY_ATTR {
    __builtin_prefetch(codes + first + bytes_ahead);
    return word_of(Bytes(), [&](size_t i) HWY_ATTR { return goes_right(codes + first + i); });
  });
}

template <class AnyCut, class Code>
int64_t part_one_by_one(AnyCut cut, const Code& code_of, Marks marks, uint64_t* right) {
  return part_words(marks, right, [&](int64_t first, uint64_t rest) HWY_ATTR {
    uint64_t word = 0;
    for (; rest != 0; rest &= rest - 1) {
      const int bit = std::countr_zero(rest);
      word |= static_cast<uint64_t>(cut.goes_right(code_of(static_cast<int32_t>(first + bit)))) << bit;
    }
    return word;
  });
}

// A dense slab without the column: each row's code is on a line of its own, which is asked for early.
template <class AnyCut>
int64_t part_by_rows(const Slab& slab, int32_t feature, AnyCut cut, Marks marks, uint64_t* right) {
  const uint8_t* codes = slab.codes.data() + feature;
  const int64_t stride = slab.feature_count();
  std::fill_n(right, marks.words.size(), 0);
  std::array<int32_t, block_entries> numbers;
  for (Marks unlisted = marks; !unlisted.words.empty();) {
    const std::span<const int32_t> rows = list_marked(unlisted, numbers);
    for (size_t i = 0; i < rows.size(); ++i) {
      prefetch(codes + rows[std::min<size_t>(i + 2 * prefetch_distance, rows.size() - 1)] * stride);
      const auto at = static_cast<uint32_t>(rows[i] - marks.first_row);
      right[at / word_rows] |= static_cast<uint64_t>(cut.goes_right(codes[rows[i] * stride]))
                               << (at % word_rows);
    }
  }
  for (size_t w = 0; w < marks.words.size(); ++w) marks.words[w] ^= right[w];
  return count_marked({{right, marks.words.size()}});
}

template <class AnyCut>
int64_t part_by(const Slab& slab, int32_t feature, AnyCut cut, Marks marks, uint64_t* right) {
  const Column column = Columns::of(slab, feature);
  if (column.bits != nullptr) {
    const BitCut bit_cut(cut);
    return part_words(marks, right, [&, bits = column.bits](uint64_t first, uint64_t) HWY_ATTR {
      return bit_cut.right_of(bits[first / word_rows]);
    });
  }
  if (column.codes != nullptr) return part_by_bytes(column.codes, cut, marks, right);
  if (!slab.sparse) return part_by_rows(slab, feature, cut, marks, right);
  return with_codes(slab, feature, column, [&](const auto& code_of) HWY_ATTR {
    return part_one_by_one(cut, code_of, marks, right);
  });
}

#if HWY_TARGET <= HWY_AVX3
HWY_INLINE void list_word(uint64_t word, int32_t first, int32_t* __restrict out) {
  const hn::ScalableTag<int32_t> tag;
  auto rows = hn::Iota(tag, 0) + hn::Set(tag, first);
#pragma GCC unroll 4
  for (int part = 0; part < 4; ++part, word >>= 16U, rows += hn::Set(tag, 16)) {
    hn::StoreU(hn::Compress(rows, hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&word))), tag, out);
    out += std::popcount(static_cast<uint16_t>(word));
  }
}
#else
alignas(64) constexpr auto bits_of_byte = [] {
  std::array<std::array<uint8_t, 8>, 256> bits{};
  for (unsigned byte = 0; byte < bits.size(); ++byte) {
    for (unsigned rest = byte, i = 0; rest != 0; rest &= rest - 1)
      bits[byte][i++] = static_cast<uint8_t>(std::countr_zero(rest));
  }
  return bits;
}();

HWY_INLINE void list_word(uint64_t word, int32_t first, int32_t* __restrict out) {
  const hn::CappedTag<int32_t, 8> tag;
  const hn::Rebind<uint8_t, decltype(tag)> bytes;
  auto rows = hn::Set(tag, first);
#pragma GCC unroll 8
  for (int part = 0; part < 8; ++part, word >>= 8U, rows += hn::Set(tag, 8)) {
    const auto byte = static_cast<uint8_t>(word);
    for (size_t i = 0; i < 8; i += hn::Lanes(tag))
      hn::StoreU(rows + hn::PromoteTo(tag, hn::Load(bytes, &bits_of_byte[byte][i])), tag, out + i);
    out += std::popcount(byte);
  }
}
#endif

}  // namespace

void mark_nonzero_for_target(std::span<const RowStatistic> statistics, uint64_t* words) {
  const hn::CappedTag<uint64_t, word_rows> tag;
  for (; statistics.size() >= word_rows; statistics = statistics.subspan(word_rows)) {
    const auto* pairs = reinterpret_cast<const uint64_t*>(statistics.data());
    *words++ =
        ~word_of(tag, [&](size_t i) HWY_ATTR { return hn::Eq(hn::LoadU(tag, pairs + i), hn::Zero(tag)); });
  }
  if (statistics.empty()) return;
  *words = 0;
  for (size_t i = 0; i < statistics.size(); ++i)
    *words |= static_cast<uint64_t>(bits_as<uint64_t>(statistics[i]) != 0) << i;
}

int64_t count_marked_for_target(Marks marks) {
  int64_t count = 0;
  for (const uint64_t word : marks.words) count += std::popcount(word);
  return count;
}

int64_t part_marked_for_target(const Slab& slab, const NodeSplit& split, Marks marks, uint64_t* right) {
  return with_cut(slab, split,
                  [&](auto cut) HWY_ATTR { return part_by(slab, split.feature, cut, marks, right); });
}

// A word's number of marks cannot be predicted, so more rows are written than it has, and then written over.
std::span<const int32_t> list_marked_for_target(Marks& marks, std::span<int32_t> room) {
  const std::span<uint64_t> words = marks.words;
  int32_t* __restrict end = room.data();
  const int32_t* const last_start = end + room.size() - word_rows;
  size_t w = 0;
  int64_t first = marks.first_row;
  for (; w < words.size() && end <= last_start; ++w, first += word_rows) {
    const uint64_t word = words[w];
    list_word(word, static_cast<int32_t>(first), end);
    end += std::popcount(word);
  }
  marks = {words.subspan(w), static_cast<int32_t>(first)};
  return room.first(end - room.data());
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(mark_nonzero_for_target);
HWY_EXPORT(count_marked_for_target);
HWY_EXPORT(part_marked_for_target);
HWY_EXPORT(list_marked_for_target);

void mark_nonzero(std::span<const RowStatistic> statistics, uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(mark_nonzero_for_target)(statistics, words);
}

int64_t count_marked(Marks marks) { return HWY_DYNAMIC_DISPATCH(count_marked_for_target)(marks); }

int64_t part_marked(const Slab& slab, const NodeSplit& split, Marks marks, uint64_t* right) {
  return HWY_DYNAMIC_DISPATCH(part_marked_for_target)(slab, split, marks, right);
}

std::span<const int32_t> list_marked(Marks& marks, std::span<int32_t> room) {
  return HWY_DYNAMIC_DISPATCH(list_marked_for_target)(marks, room);
}

}  // namespace coppice
#endif
