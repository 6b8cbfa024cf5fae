#include "io/source/cells.h"

#include <cmath>
#include <iterator>

#include "base/text.h"

namespace coppice {

std::optional<CellKind> common_kind(CellKind a, CellKind b) {
  if (a == b) return a;
  if (a == CellKind::text || b == CellKind::text) return std::nullopt;
  if (a == CellKind::boolean) return b;
  if (b == CellKind::boolean) return a;
  return CellKind::float64;
}

Cells Cells::missing(CellKind kind, std::size_t count) {
  Cells cells{.kind = kind};
  if (kind == CellKind::text) {
    cells.texts.resize(count);
  } else if (cells.holds_reals()) {
    cells.reals.assign(count, std::numeric_limits<double>::quiet_NaN());
  } else {
    cells.integers.resize(count);
    cells.absent.assign(count, 1);
  }
  return cells;
}

std::string Cells::spell(std::size_t row) const {
  if (kind == CellKind::text) return texts[row];
  if (is_missing(row)) return "";
  if (holds_reals()) {
    return kind == CellKind::float32 ? number_text(static_cast<float>(reals[row])) : number_text(reals[row]);
  }
  const std::int64_t value = integers[row];
  if (kind == CellKind::boolean && (value == 0 || value == 1)) return value == 1 ? "true" : "false";
  return kind == CellKind::uint64 ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
}

void Cells::append(Cells more) {
  if (more.kind == kind && size() == 0) {
    *this = std::move(more);
  } else if (holds_reals()) {
    for (std::size_t row = 0; row < more.size(); ++row) reals.push_back(more.number(row));
  } else {
    if (!absent.empty() || !more.absent.empty()) {
      absent.resize(integers.size());
      more.absent.resize(more.integers.size());
      absent.insert(absent.end(), more.absent.begin(), more.absent.end());
    }
    integers.insert(integers.end(), more.integers.begin(), more.integers.end());
    texts.insert(texts.end(), std::make_move_iterator(more.texts.begin()),
                 std::make_move_iterator(more.texts.end()));
  }
}

}  // namespace coppice
