// Tables in the caller's memory. They are read in place, by the same code as files, and give the same models.
#pragma once

#include <map>

#include "io/memory/sparse_matrix.h"
#include "table/input.h"

namespace coppice {

struct MemoryTable {
  template <class T>
  MemoryTable& add(std::string name, const std::vector<T>& values) {
    columns.push_back(number_column(std::move(name), stored_numbers(std::span(values))));
    return *this;
  }

  std::vector<MemoryColumn> columns;
  std::shared_ptr<const SparseMatrix> sparse;  // if the first columns are its own
};

enum class Holding : uint8_t {
  all_rows,  // every rank gives the same table
  own_rows,  // each gives a part, and the parts follow each other in the order of the ranks
};

// The job's data.train, data.validation and data.test are then names in `tables`.
TableSource in_memory(std::map<std::string, MemoryTable> tables, Holding holding = Holding::all_rows);

}  // namespace coppice
