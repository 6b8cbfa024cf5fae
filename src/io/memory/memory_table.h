// Tables in the caller's memory. They are read in place, by the same code as files, and give the same models.
#pragma once

#include <map>

#include "io/source/numbers.h"
#include "table/input.h"

namespace coppice {

struct MemoryColumn {
  std::string name;
  StoredNumbers values;  // NaN is missing
  // For text: the values are then positions in this list, and any other value is missing.
  std::optional<std::vector<std::string>> words;
};

// The values stay where they are while a search runs.
struct MemoryTable {
  template <class T>
  MemoryTable& add(std::string name, const std::vector<T>& values) {
    columns.push_back({std::move(name), stored_numbers(std::span(values))});
    return *this;
  }

  std::vector<MemoryColumn> columns;
};

enum class Holding : uint8_t {
  all_rows,  // every rank gives the same table
  own_rows,  // each gives a part, and the parts follow each other in the order of the ranks
};

// The job's data.train, data.validation and data.test are then names in `tables`.
TableSource in_memory(std::map<std::string, MemoryTable> tables, Holding holding = Holding::all_rows);

}  // namespace coppice
