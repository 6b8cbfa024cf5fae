// The script that runs the job's query on one file, and the files that it leaves in the scratch folder.
#pragma once

#include <filesystem>

#include "io/sql/part_view.h"

namespace coppice {

// `view` selects `columns` from the file with this number and path.
std::string query_script(const std::string& query, size_t file, const std::string& path,
                         const std::string& view, std::span<const PartColumn> columns);

std::string result_name(size_t file);

// The user's files that the query opened, as it spelt them.
std::vector<std::string> opened_files(const std::filesystem::path& scratch, size_t file);

}  // namespace coppice
