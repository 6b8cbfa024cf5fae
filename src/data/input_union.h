// The ranks agree on which files there are, who has each, and that all copies are the same.
#pragma once

#include <functional>

#include "source/file_table.h"

namespace coppice {

// Collective. Entries keep their order, the files of one entry are in natural order, and a file that comes up
// twice is listed once. Sets names, paths, groups and holders. Throws InputError on all ranks.
std::vector<FoundFile> unite_files(Comm& comm, const std::vector<std::string>& entries, Log& log);

// Collective. Sets the files' bytes. Throws InputError on all ranks if two copies of one differ.
// Warns if two names lead to one file.
void compare_copies(Comm& comm, std::span<FoundFile> files, Log& log);

// Warns if `train` has files of `held_out` among others, as when its folder holds the test file too.
void warn_of_shared_files(std::span<const FoundFile> train, std::span<const FoundFile> held_out,
                          std::string_view key, Log& log);

void choose_inspectors(std::span<FoundFile> files, int ranks);

// Collective. Each file's inspector calls work(index), which must not communicate. If that throws InputError,
// all ranks throw the first file's.
void for_each_inspected(Comm& comm, std::span<const FoundFile> files,
                        const std::function<void(size_t)>& work);

}  // namespace coppice
