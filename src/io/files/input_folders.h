// Folders named key=value, as Hive, Spark and pyarrow write them, are columns.
#pragma once

#include "io/files/find_inputs.h"

namespace coppice {

std::string percent_decoded(std::string_view text);  // a%2Fb is a/b

// Sets each file's folder_columns, with an empty text for a missing value. `entries` are the job's paths.
std::vector<FolderColumn> find_folder_columns(std::span<FoundFile> files,
                                              const std::vector<std::string>& entries);

// `table` followed by the columns of the file's folders. Where the names clash, the file's own column wins.
std::shared_ptr<const FileTable> with_folder_columns(std::shared_ptr<const FileTable> table,
                                                     const FoundFile& file,
                                                     std::span<const FolderColumn> columns,
                                                     const ColumnHints& hints);

}  // namespace coppice
