// A member of a group that may give columns, with what its attributes say of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/hdf5_element.h"

namespace coppice {

struct Hdf5Entry {
  enum class Form : std::uint8_t { plain, packed_bits, sparse_rows };

  std::string path;     // from the table's group
  std::string name;     // of its column, if it is one
  std::string dataset;  // as in CatalogColumn; empty if each column stands alone
  Form form = Form::plain;
  std::vector<std::int64_t> shape;  // as stored
  std::vector<Hdf5Field> fields;
  bool is_compound = false;
  std::optional<std::vector<std::string>> feature_names;
  std::optional<bool> transposed;  // if its writer says
  bool is_column_major = false;    // transposed, unless the label's length says otherwise
  std::string problem;             // why it gives no columns

  // Its length if it is 1-D, or a single row or column.
  std::optional<std::int64_t> length() const;
};

// These throw hdf5::Error.
Hdf5Entry dataset_entry(const std::string& path, const hdf5::Handle& dataset);
bool is_sparse_matrix(const hdf5::Handle& group);
Hdf5Entry sparse_entry(const std::string& path, const std::string& name, const hdf5::Handle& group);

}  // namespace coppice
