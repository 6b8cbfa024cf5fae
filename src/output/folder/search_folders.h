// The subfolders of a job with a label list or data.for_each.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace coppice {

// One for each search, as like its name as is safe: it stays inside the output folder, needs no quotes in a
// shell or a CSV file, is none of coppice's own names, and differs from the others whatever the case.
std::vector<std::string> search_folders(std::span<const std::string> names);

}  // namespace coppice
