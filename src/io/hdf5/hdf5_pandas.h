// The layouts of pandas' to_hdf.
#pragma once

#include "io/hdf5/hdf5_entry.h"

namespace coppice {

struct PandasFrame {
  std::vector<Hdf5Entry> entries;  // none if it has no rows
  std::vector<std::string> order;  // of the columns, which are stored by type
};

bool is_pandas_group(const hdf5::Handle& group);

// `where` names the group in messages. Throws InputError and hdf5::Error.
PandasFrame read_pandas_frame(const hdf5::Handle& group, const std::string& where);

}  // namespace coppice
