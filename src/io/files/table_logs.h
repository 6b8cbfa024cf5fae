// Folders whose files are a table only together with a log: Delta Lake, Hudi and Iceberg.
#pragma once

#include <vector>

#include "io/files/input_files.h"

namespace coppice {

// Such a folder keeps the files of its earlier versions. This leaves those out where the log can be read, and
// else throws InputError.
void keep_current_files(std::vector<InputFile>& files);

}  // namespace coppice
