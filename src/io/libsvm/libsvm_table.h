// LIBSVM files as tables.
#pragma once

#include "io/text/text_scan.h"

namespace coppice {

// It reads every file once, to settle its dialect, its rows and one type for each column over all files.
DescribeFiles describe_libsvm_files;

// The same, with files cut into ranges and pieces of other sizes. No value depends on those.
FileTables describe_libsvm_files_by(const TextScanSizes& sizes, const Reading& reading,
                                    std::span<const FoundFile> found, const ColumnHints& hints);

}  // namespace coppice
