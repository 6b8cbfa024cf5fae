// Delimited text and LIBSVM as tables.
#pragma once

#include "source/file_table.h"

namespace coppice {

// The two differ only in their lines, so telling them apart needs the decompressed, decoded text. Returns
// FileFormat::csv or FileFormat::libsvm. Throws InputError if the file is no text at all.
FileFormat text_format_of(const Reading& reading, const FoundFile& found);

// They read every file once, to settle its dialect, its rows and one type for each column over all files.
DescribeFiles describe_csv_files;
DescribeFiles describe_libsvm_files;

// The same, with files cut into ranges and pieces of other sizes. No value depends on those.
struct TextScanSizes;
FileTables describe_csv_files_by(const TextScanSizes& sizes, const Reading& reading,
                                 std::span<const FoundFile> found, const ColumnHints& hints);
FileTables describe_libsvm_files_by(const TextScanSizes& sizes, const Reading& reading,
                                    std::span<const FoundFile> found, const ColumnHints& hints);

}  // namespace coppice
