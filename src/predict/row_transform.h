// What `predict` or `encode` makes of a model's features.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/schema.h"
#include "io/source/row_source.h"
#include "io/write/table_writer.h"
#include "table/table.h"

namespace coppice {

class RowTransform {
 public:
  virtual ~RowTransform() = default;

  virtual TableFormat format() const = 0;
  virtual const std::vector<OutputColumn>& columns() const = 0;

  // The column whose values choose the model.
  virtual std::optional<std::string> subset_column() const { return std::nullopt; }
  virtual bool subsets_are_text() const { return false; }

  virtual std::optional<OffsetColumn> offset_column() const = 0;

  virtual TileForm tile_form() const = 0;

  // Adds the columns of some rows, and returns how many rows lack a model. `subsets` are
  // their cells of subset_column(), if there is one, and `offsets` are for their margins, or empty. Several
  // threads may call at once.
  virtual int64_t apply(const Tile& rows, const Cells& subsets, std::span<const float> offsets,
                        std::vector<Cells>& columns) const = 0;
};

}  // namespace coppice
