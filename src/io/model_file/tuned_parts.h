// The parts of a model file that most models lack: category statistics and a calibration.
#pragma once

#include "io/model_file/checked_hdf5.h"
#include "model/model.h"

namespace coppice {

void write_tuned_parts(const hdf5::Handle& file, const Model& model, int threads);

// After the model's categories. Trusts nothing: throws InputError.
void read_tuned_parts(const hdf5::Handle& file, Model& model);

}  // namespace coppice
