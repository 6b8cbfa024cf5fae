// Messages about the cells that stand in the way of a column's type.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>

#include "base/text.h"
#include "io/csv/column_evidence.h"
#include "io/source/file_table.h"

namespace coppice {

struct CellFaults {
  std::span<const FoundFile> files;

  std::string where(const CellExample& cell) const {
    return fmt::format("{}, line {}", files[cell.file].name, cell.line);
  }

  std::string at(const CellExample& cell, const std::string& name, std::string_view rest) const {
    return fmt::format("{}: column {} has {}{}", where(cell), in_quotes(name), in_quotes(cell.text), rest);
  }

  std::string but_also(const CellExample& cell) const {
    return fmt::format(", but also {} ({})", in_quotes(cell.text), where(cell));
  }
};

}  // namespace coppice
