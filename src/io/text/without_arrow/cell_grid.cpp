#include "io/text/cell_grid.h"

#include <stdexcept>

#include "base/error.h"
#include "io/text/unpacker.h"

namespace coppice {

void require_arrow(const std::string& file, std::string_view kind) {
  throw InputError(
      "{} is {}, which takes Apache Arrow to read, and this coppice was built without it; run scripts/setup "
      "and build again, or store the data as HDF5",
      file, kind);
}

std::unique_ptr<Unpacker> Unpacker::open(const std::string& /*path*/, const std::string& name,
                                         TextCompression /*compression*/) {
  require_arrow(name, "compressed");
  return nullptr;
}

std::unique_ptr<CellGrid> CellGrid::split(std::string_view /*rows*/, std::span<const std::int64_t> /*lines*/,
                                          char /*separator*/, int /*width*/) {
  throw std::logic_error("delimited text without Arrow");
}

}  // namespace coppice
