// Tells file formats apart by content, and hands each file to its reader.
#pragma once

#include "io/source/file_table.h"

namespace coppice {

// Collective. Sets the files' formats. Throws InputError on all ranks.
void find_formats(const Reading& reading, std::span<FoundFile> files);

DescribeFiles describe_files;  // of any formats

}  // namespace coppice
