#include "io/source/numbers.h"

#include <array>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/api/portable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/source/numbers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorises for each target.
HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

struct Half {
  uint16_t bits;
};

template <class Stored>
HWY_INLINE auto load(const std::byte* at) {
  if constexpr (std::is_same_v<Stored, Half>) {
    const uint32_t bits = load<uint16_t>(at);
    const uint32_t shifted = (bits & 0x7fffU) << 13U;
    // The product moves the exponent's bias from 15 to 127, and is exact for subnormals too.
    const auto finite = bits_as<uint32_t>(bits_as<float>(shifted) * 0x1p112F);
    const uint32_t magnitude = (bits & 0x7c00U) == 0x7c00U ? shifted | 0x7f800000U : finite;
    return bits_as<float>(magnitude | (bits & 0x8000U) << 16U);
  } else {
    Stored value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }
}

template <class Stored>
HWY_INLINE float load_feature(const std::byte* at) {
  const auto value = static_cast<float>(load<Stored>(at));
  if constexpr (std::is_integral_v<Stored>) return value;
  return value == value ? value + 0.0F : not_a_number;  // -0 + 0 is 0
}

struct ToFeatures {
  float* to;
  size_t to_step;

  template <class Stored>
  void run(StoredNumbers from) const {
    float* HWY_RESTRICT out = to;
    const size_t step = to_step;
    if (from.stride == sizeof(Stored) && step == 1) {
      for (size_t i = 0; i < from.count; ++i) out[i] = load_feature<Stored>(from.first + i * sizeof(Stored));
    } else {
      for (size_t i = 0; i < from.count; ++i)
        out[i * step] = load_feature<Stored>(from.first + i * from.stride);
    }
  }
};

struct ToCells {
  int64_t* integers;
  double* reals;

  template <class Stored>
  void run(StoredNumbers from) const {
    for (size_t i = 0; i < from.count; ++i) {
      const auto value = load<Stored>(from.first + i * from.stride);
      if constexpr (std::is_integral_v<Stored>) {
        integers[i] = static_cast<int64_t>(+value);
      } else {
        reals[i] = value;
      }
    }
  }
};

template <class Conversion>
void convert(const StoredNumbers& from, Conversion conversion) {
  // clang-format off
  switch (from.type) {
    case NumberType::u8: return conversion.template run<uint8_t>(from);
    case NumberType::i8: return conversion.template run<int8_t>(from);
    case NumberType::u16: return conversion.template run<uint16_t>(from);
    case NumberType::i16: return conversion.template run<int16_t>(from);
    case NumberType::u32: return conversion.template run<uint32_t>(from);
    case NumberType::i32: return conversion.template run<int32_t>(from);
    case NumberType::u64: return conversion.template run<uint64_t>(from);
    case NumberType::i64: return conversion.template run<int64_t>(from);
    case NumberType::f16: return conversion.template run<Half>(from);
    case NumberType::f32: return conversion.template run<float>(from);
    case NumberType::f64: return conversion.template run<double>(from);
  }
  // clang-format on
}

void convert_to_features(const StoredNumbers& from, float* to, size_t to_step) {
  convert(from, ToFeatures{to, to_step});
}

void convert_to_cells(const StoredNumbers& from, int64_t* integers, double* reals) {
  convert(from, ToCells{integers, reals});
}

void blank(float* values, size_t count, float missing) {
  for (size_t i = 0; i < count; ++i) values[i] = values[i] == missing ? not_a_number : values[i];
}

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(convert_to_features);
HWY_EXPORT(convert_to_cells);
HWY_EXPORT(blank);

size_t bytes_of(NumberType type) {
  constexpr std::array<size_t, 11> bytes = {1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
  return bytes.at(static_cast<size_t>(type));
}

CellKind cell_kind_of(NumberType type) {
  if (type == NumberType::f64) return CellKind::float64;
  if (type == NumberType::f32 || type == NumberType::f16) return CellKind::float32;
  return type == NumberType::u64 ? CellKind::uint64 : CellKind::int64;
}

void to_features(const StoredNumbers& from, float* to, size_t to_step) {
  HWY_DYNAMIC_DISPATCH(convert_to_features)(from, to, to_step);
}

void blank_missing(std::span<float> values, std::span<const double> missing) {
  for (const double number : missing) {
    HWY_DYNAMIC_DISPATCH(blank)(values.data(), values.size(), static_cast<float>(number));
  }
}

Cells to_cells(const StoredNumbers& from) {
  Cells cells{.kind = cell_kind_of(from.type)};
  if (cells.holds_reals()) {
    cells.reals.resize(from.count);
  } else {
    cells.integers.resize(from.count);
  }
  HWY_DYNAMIC_DISPATCH(convert_to_cells)(from, cells.integers.data(), cells.reals.data());
  return cells;
}

}  // namespace coppice
#endif
