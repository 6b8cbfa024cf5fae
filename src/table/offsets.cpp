#include "table/offsets.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kernels/api/arithmetic.h"

namespace coppice {

std::vector<float> offsets_in(const Table& table, RowRange rows, const Cells& cells,
                              const OffsetColumn& column, std::span<const double> missing,
                              std::span<const uint8_t> used) {
  const std::string_view role = column.is_exposure ? "exposure" : "offset";
  if (cells.kind == CellKind::text)
    throw InputError("the {} {} is text in {}; use numbers", role, in_quotes(column.name),
                     table.locate(rows.begin));
  std::vector<float> offsets(cells.size());
  for (size_t row = 0; row < offsets.size(); ++row) {
    const double value = cells.number(row);
    const bool is_missing = cells.is_missing(row) || std::ranges::count(missing, value) > 0;
    if (!is_missing && std::isfinite(static_cast<float>(value)) &&
        (!column.is_exposure || static_cast<float>(value) > 0)) {
      offsets[row] = static_cast<float>(column.is_exposure ? portable_log(value) : value) + 0.0F;
    } else if (used.empty() || used[row] != 0) {
      throw InputError("the {} {} is {} in {}; give every row a {} one", role, in_quotes(column.name),
                       is_missing ? "missing" : cells.spell(row),
                       table.locate(rows.begin + static_cast<int64_t>(row)),
                       column.is_exposure ? "positive" : "finite");
    }
  }
  return offsets;
}

}  // namespace coppice
