// The ranks agree on which files there are, who has each, and that all copies are the same.
#pragma once

#include <functional>

#include "io/files/find_inputs.h"

namespace coppice {

// Collective. Entries keep their order, the files of one entry are in natural order, and a file that comes up
// twice is listed once. Sets names, paths, groups and holders. Throws InputError on all ranks.
std::vector<FoundFile> unite_files(Comm& comm, const std::vector<std::string>& entries, Log& log);

// Collective. Sets the files' bytes. Throws InputError on all ranks if two copies of one differ, or if two
// names lead to one file.
NamesByIdentity compare_copies(Comm& comm, std::span<FoundFile> files);

void choose_inspectors(std::span<FoundFile> files, int ranks);

}  // namespace coppice
