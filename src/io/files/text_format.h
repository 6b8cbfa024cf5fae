// Tells delimited text from LIBSVM.
#pragma once

#include "io/source/file_table.h"

namespace coppice {

// The two differ only in their lines, so telling them apart needs the decompressed, decoded text. Returns
// FileFormat::csv or FileFormat::libsvm. Throws InputError if the file is no text at all.
FileFormat text_format_of(const Reading& reading, const FoundFile& found);

}  // namespace coppice
