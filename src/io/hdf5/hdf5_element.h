// What one element of an HDF5 dataset holds, and how it lies in memory once it is read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/hdf5_api/handle.h"
#include "io/source/catalog.h"
#include "io/source/numbers.h"

namespace coppice {

struct Hdf5Field {
  std::string name;  // empty unless the element is a compound
  CatalogColumn::Content content = CatalogColumn::Content::numbers;
  std::string problem;  // as in CatalogColumn
  CellKind kind = CellKind::text;

  std::string member;  // of the compound. An array in it gives several fields
  std::size_t offset = 0;
  bool is_index = false;  // these four as in CatalogColumn
  bool is_category = false;
  Measure measure;
  std::string units;

  // For numbers and enumerations.
  NumberType type = NumberType::f32;
  bool foreign_byte_order = false;
  std::map<std::int64_t, std::string> enum_names;
  std::vector<std::int64_t> missing_integers;
  std::vector<double> missing_reals;
  Cells coded_numbers{.kind = CellKind::text};  // unless it is text: what pandas' category codes stand for
  // The value is (stored * scale + shift) / ticks_per_day.
  double scale = 1;
  double shift = 0;
  double ticks_per_day = 1;

  // For text of a fixed length, if the element holds it.
  std::size_t text_bytes = 0;
  bool space_padded = false;
  std::string missing_text;

  bool is_stored_as_numbers() const {
    return content == CatalogColumn::Content::numbers || !enum_names.empty();
  }
  bool is_rescaled() const { return scale != 1 || shift != 0 || ticks_per_day != 1; }
  bool is_coded() const { return coded_numbers.kind != CellKind::text; }
  bool is_byte() const { return type == NumberType::u8 && kind == CellKind::int64; }
  std::size_t bytes() const { return text_bytes > 0 ? text_bytes : bytes_of(type); }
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
