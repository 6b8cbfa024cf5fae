// The leaves of a Parquet file as the columns of a table.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/parquet/stored_file.h"
#include "io/source/catalog.h"

namespace coppice {

// How a leaf gives each row the same number of columns.
struct LeafLayout {
  int64_t slots = 1;  // levels in a row whose list is not null
  int64_t bits = 0;   // in each slot, if they are unpacked

  int64_t columns() const { return slots * (bits > 0 ? bits : 1); }
};

struct LeafColumn {
  int leaf = 0;
  int64_t index = 0;  // among the leaf's columns
};

// An open file. Any thread may use it.
class ParquetLayout {
 public:
  ParquetLayout(std::unique_ptr<StoredParquet> file, std::string name, bool unpack_bits);

  const StoredParquet& file() const { return *file_; }
  int64_t rows() const { return file_->group_starts().back(); }
  const Catalog& catalog() const { return catalog_; }
  LeafColumn column(size_t catalog_position) const { return columns_[catalog_position]; }
  const LeafLayout& of_leaf(int leaf) const { return layouts_[leaf]; }

  // Turns a fault that `work` finds in the leaf into an InputError that names the file and the column.
  void reading(int leaf, const std::function<void()>& work) const;
  [[noreturn]] void refuse(int leaf, std::string_view fault, std::string_view fix) const;

 private:
  std::string name_;
  std::unique_ptr<StoredParquet> file_;
  std::vector<LeafLayout> layouts_;  // by leaf
  std::vector<LeafColumn> columns_;  // beside the catalog's
  Catalog catalog_;
};

}  // namespace coppice
