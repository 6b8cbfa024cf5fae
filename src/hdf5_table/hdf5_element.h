// What one element of an HDF5 dataset holds, and how it lies in memory once it is read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hdf5/handle.h"
#include "source/catalog.h"
#include "source/numbers.h"

namespace coppice {

struct Hdf5Field {
  std::string name;  // empty unless the element is a compound
  CatalogColumn::Content content = CatalogColumn::Content::numbers;
  std::string problem;  // as in CatalogColumn
  CellKind kind = CellKind::text;

  // For numbers.
  NumberType type = NumberType::f32;
  std::size_t offset = 0;
  bool foreign_byte_order = false;
  std::map<std::int64_t, std::string> enum_names;
};

// HDF5 converts types slowly, so elements are read as they are stored wherever that is a usual type.
struct Hdf5Element {
  std::vector<Hdf5Field> fields;
  bool is_compound = false;
  bool as_stored = true;  // the memory type is the file's, byte for byte
  hdf5::Handle memory_type;
  std::size_t bytes = 0;

  void to_native_byte_order(std::byte* elements, std::size_t count) const;
};

Hdf5Element element_of(const hdf5::Handle& dataset);

}  // namespace coppice
