// A stretch of one column, exactly as the input has it: labels, weights and columns to copy.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace coppice {

enum class CellKind : std::uint8_t { boolean, int64, uint64, float32, float64, text };

// The kind that holds both. None for text and numbers.
std::optional<CellKind> common_kind(CellKind a, CellKind b);

// Only the vector for `kind` is used.
struct Cells {
  CellKind kind = CellKind::float64;
  std::vector<std::int64_t> integers;  // boolean, int64, and the bits of uint64
  std::vector<double> reals;           // float32 and float64
  std::vector<std::string> texts;
  // By row, or empty if all are there: the missing ones among `integers`. A missing real is NaN, and a
  // missing text is empty.
  std::vector<std::uint8_t> absent;

  static Cells missing(CellKind kind, std::size_t count);

  bool holds_reals() const { return kind == CellKind::float32 || kind == CellKind::float64; }
  std::size_t size() const { return integers.size() + reals.size() + texts.size(); }

  bool is_missing(std::size_t row) const {
    if (kind == CellKind::text) return texts[row].empty();
    return holds_reals() ? std::isnan(reals[row]) : !absent.empty() && absent[row] != 0;
  }

  double number(std::size_t row) const {  // not for text
    if (holds_reals()) return reals[row];
    if (is_missing(row)) return std::numeric_limits<double>::quiet_NaN();
    if (kind == CellKind::uint64) return static_cast<double>(static_cast<std::uint64_t>(integers[row]));
    return static_cast<double>(integers[row]);
  }

  // Integers in full, reals in the fewest digits that give them back, booleans as false and true, and a
  // missing value as no text at all.
  std::string spell(std::size_t row) const;

  void append(Cells more);  // `kind` must hold the kind of `more`

  void serialize(auto& archive) { archive(kind, integers, reals, texts, absent); }
};

}  // namespace coppice
