// Which members a converted table has, so that the same job finds the same columns in it.
#pragma once

#include "io/convert/stored_table.h"
#include "io/source/file_table.h"

namespace coppice {

struct ChosenMember {
  StoredMember stored;  // its form is `numbers`, `matrix` or `left_out`, until the values are known
  std::vector<std::string> features;  // of a matrix
  bool is_copy = false;               // see CellUse
};

// In the order of `catalog`, which is that of `first_file`. Throws InputError.
std::vector<ChosenMember> choose_members(const Catalog& catalog, const FoundFile& first_file,
                                         const DataSpec& data, Log& log);

}  // namespace coppice
