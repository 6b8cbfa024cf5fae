// Numbers of the types that files store, turned into features or into exact cells.
#pragma once

#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "io/source/cells.h"

namespace coppice {

enum class NumberType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f16, f32, f64 };

std::size_t bytes_of(NumberType type);
CellKind cell_kind_of(NumberType type);

// `count` numbers in this machine's byte order, `stride` bytes apart and not necessarily aligned.
struct StoredNumbers {
  NumberType type = NumberType::f32;
  const std::byte* first = nullptr;
  std::size_t stride = 0;
  std::size_t count = 0;
};

template <class T>
StoredNumbers stored_numbers(std::span<const T> values) {
  constexpr int size_step = std::bit_width(sizeof(T)) - 1;
  constexpr int type = std::is_floating_point_v<T> ? static_cast<int>(NumberType::f16) + size_step - 1
                                                   : 2 * size_step + (std::is_signed_v<T> ? 1 : 0);
  return {static_cast<NumberType>(type), std::as_bytes(values).data(), sizeof(T), values.size()};
}

// Rounds to float32, with -0 as 0 and one NaN for all. Writes every `to_step`th float.
void to_features(const StoredNumbers& from, float* to, std::size_t to_step);

// Turns the values that mean missing into NaN. They are compared as float32.
void blank_missing(std::span<float> values, std::span<const double> missing);

Cells to_cells(const StoredNumbers& from);

// None unless the whole text is such a number.
template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace coppice
