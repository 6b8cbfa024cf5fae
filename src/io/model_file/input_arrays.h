// A model's record of its inputs, as the group `inputs` of its file.
#pragma once

#include "base/schema.h"
#include "io/hdf5_api/handle.h"

namespace coppice {

// Both throw hdf5::Error. Reading also throws InputError, and needs the schema's names.
void write_input_record(const hdf5::Handle& file, const Schema& schema);
InputRecord read_input_record(const hdf5::Handle& file, const Schema& schema);

}  // namespace coppice
