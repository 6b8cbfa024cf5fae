#include "io/parquet/leaf_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "base/text.h"

namespace coppice {
namespace {

using Meaning = ParquetLeaf::Meaning;
using Stored = ParquetLeaf::Stored;

struct Int96 {
  uint32_t nanoseconds_low;
  uint32_t nanoseconds_high;
  int32_t julian_day;
};

StoredNumbers packed(NumberType type, const void* first, int64_t count) {
  return {type, static_cast<const std::byte*>(first), bytes_of(type), static_cast<size_t>(count)};
}

template <class From, class Convert>
StoredNumbers converted(NumberType type, ParquetValues values, std::vector<std::byte>& memory,
                        const Convert& convert) {
  using To = std::invoke_result_t<Convert, From>;
  memory.resize(std::max(memory.size(), values.count * sizeof(To)));
  const auto* first = static_cast<const From*>(values.first);
  std::transform(first, first + values.count, reinterpret_cast<To*>(memory.data()), convert);
  return packed(type, memory.data(), values.count);
}

template <class Convert>
StoredNumbers integers_to_reals(Stored stored, ParquetValues values, std::vector<std::byte>& memory,
                                const Convert& convert) {
  return stored == Stored::int32 ? converted<int32_t>(NumberType::f64, values, memory, convert)
                                 : converted<int64_t>(NumberType::f64, values, memory, convert);
}

double days_of_int96(Int96 time) {
  constexpr double julian_day_of_1970 = 2'440'588;
  constexpr double nanoseconds_per_day = 86'400e9;
  const auto nanoseconds =
      static_cast<int64_t>(uint64_t{time.nanoseconds_high} << 32U | time.nanoseconds_low);
  return (time.julian_day - julian_day_of_1970) + static_cast<double>(nanoseconds) / nanoseconds_per_day;
}

// Decimals in bytes are big-endian two's complement, of any length.
bool is_negative(std::string_view bytes) { return !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0; }

std::optional<int64_t> small_integer(std::string_view bytes) {
  int64_t value = is_negative(bytes) ? -1 : 0;
  for (const char byte : bytes) {
    if (value >> 55 != value >> 63) return std::nullopt;
    value = value * 256 + static_cast<uint8_t>(byte);
  }
  return value;
}

std::string integer_digits(std::string_view bytes) {
  constexpr uint64_t base = 1'000'000'000'000'000;
  const bool negative = is_negative(bytes);
  std::vector<uint64_t> limbs = {0};  // the lowest first
  const auto multiply_add = [&](uint64_t factor, uint64_t carry) {
    for (uint64_t& limb : limbs) {
      carry += limb * factor;
      limb = carry % base;
      carry /= base;
    }
    if (carry > 0) limbs.push_back(carry);
  };
  for (const char byte : bytes) multiply_add(256, static_cast<uint8_t>(negative ? ~byte : byte));
  if (negative) multiply_add(1, 1);
  std::string digits = negative ? "-" : "";
  for (auto limb = limbs.rbegin(); limb != limbs.rend(); ++limb) digits += fmt::format("{:015}", *limb);
  return digits;
}

// Rounded once, so a decimal is the number that its digits give in a text file.
class DecimalScale {
 public:
  explicit DecimalScale(int scale) : scale_(scale) {
    for (int i = 0; i < std::min(scale, most_exact_scale); ++i) power_ *= 10;
  }

  double operator()(int64_t unscaled) const {
    constexpr int64_t most_exact = int64_t{1} << 53;
    if (scale_ > most_exact_scale || unscaled > most_exact || unscaled < -most_exact) {
      return parsed(std::to_string(unscaled));
    }
    return static_cast<double>(unscaled) / power_;
  }

  double operator()(std::string_view bytes) const {
    const std::optional<int64_t> small = small_integer(bytes);
    return small ? (*this)(*small) : parsed(integer_digits(bytes));
  }

 private:
  static constexpr int most_exact_scale = 22;

  double parsed(const std::string& digits) const {
    const std::string text = fmt::format("{}e{}", digits, -scale_);
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
      throw std::runtime_error("a decimal is beyond the range of float64");
    }
    return value;
  }

  int scale_;
  double power_ = 1;
};

NumberType plain_type(const ParquetLeaf& leaf) {
  const bool is_unsigned = leaf.meaning == Meaning::unsigned_integer;
  if (leaf.stored == Stored::int32) return is_unsigned ? NumberType::u32 : NumberType::i32;
  if (leaf.stored == Stored::int64) return is_unsigned ? NumberType::u64 : NumberType::i64;
  if (leaf.stored == Stored::boolean) return NumberType::u8;
  return leaf.stored == Stored::float32 ? NumberType::f32 : NumberType::f64;
}

StoredNumbers decimals(const ParquetLeaf& leaf, ParquetValues values, std::vector<std::byte>& memory) {
  const DecimalScale scale(leaf.decimal_scale);
  if (leaf.stored != Stored::bytes) {
    if (leaf.decimal_scale == 0) return packed(plain_type(leaf), values.first, values.count);
    return integers_to_reals(leaf.stored, values, memory, scale);
  }
  if (leaf.decimal_scale == 0) {
    bool all_fit = true;
    const StoredNumbers whole =
        converted<std::string_view>(NumberType::i64, values, memory, [&](std::string_view bytes) {
          const std::optional<int64_t> small = small_integer(bytes);
          all_fit = all_fit && small;
          return small.value_or(0);
        });
    if (all_fit) return whole;
  }
  return converted<std::string_view>(NumberType::f64, values, memory, scale);
}

bool is_text(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto character = first_character(bytes);
    if (!character || character->code == 0) return false;
    bytes.remove_prefix(character->bytes);
  }
  return true;
}

void append_hex(std::string& text, char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  text += digits[static_cast<uint8_t>(byte) / 16];
  text += digits[static_cast<uint8_t>(byte) % 16];
}

}  // namespace

CellKind kind_of_leaf(const ParquetLeaf& leaf) {
  if (leaf.meaning == Meaning::nothing || leaf.stored == Stored::boolean) return CellKind::boolean;
  if (leaf.meaning == Meaning::time) return CellKind::float64;
  if (leaf.meaning == Meaning::half) return CellKind::float32;
  if (leaf.meaning == Meaning::decimal) return leaf.decimal_scale == 0 ? CellKind::int64 : CellKind::float64;
  return leaf.stored == Stored::bytes ? CellKind::text : cell_kind_of(plain_type(leaf));
}

ParquetLeaf as_ticks(ParquetLeaf leaf) {
  if (leaf.meaning == Meaning::time && leaf.stored != Stored::int96) leaf.meaning = Meaning::plain;
  return leaf;
}

ParquetValues one_of(const ParquetLeaf& leaf, ParquetValues values, int64_t index) {
  size_t bytes = bytes_of(plain_type(leaf));
  if (leaf.stored == Stored::int96) bytes = sizeof(Int96);
  if (leaf.stored == Stored::bytes) bytes = sizeof(std::string_view);
  return {static_cast<const std::byte*>(values.first) + index * bytes, 1};
}

StoredNumbers leaf_numbers(const ParquetLeaf& leaf, ParquetValues values, std::vector<std::byte>& memory) {
  if (leaf.meaning == Meaning::decimal) return decimals(leaf, values, memory);
  if (leaf.stored == Stored::int96) return converted<Int96>(NumberType::f64, values, memory, days_of_int96);
  if (leaf.meaning == Meaning::time) {
    return integers_to_reals(leaf.stored, values, memory,
                             [unit = leaf.measure.unit](int64_t ticks) { return days_of(ticks, unit); });
  }
  if (leaf.meaning == Meaning::half) {
    return converted<std::string_view>(NumberType::f16, values, memory, [](std::string_view bytes) {
      uint16_t bits = 0;
      std::memcpy(&bits, bytes.data(), sizeof bits);
      return bits;
    });
  }
  return packed(plain_type(leaf), values.first, values.count);
}

std::string_view leaf_text(const ParquetLeaf& leaf, std::string_view stored, std::string& memory) {
  if (leaf.meaning == Meaning::text || (leaf.meaning != Meaning::uuid && is_text(stored))) return stored;
  memory.clear();
  for (size_t i = 0; i < stored.size(); ++i) {
    if (leaf.meaning == Meaning::uuid) {
      if (i == 4 || i == 6 || i == 8 || i == 10) memory += '-';
      append_hex(memory, stored[i]);
    } else if (stored[i] >= ' ' && stored[i] <= '~' && stored[i] != '\\') {
      memory += stored[i];
    } else {
      append_hex(memory += "\\x", stored[i]);
    }
  }
  return memory;
}

}  // namespace coppice
